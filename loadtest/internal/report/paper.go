package report

// A paperRow is a line of Table 3 in Smith and Nelson's paper.
type paperRow struct {
	// seconds are at 0%, 50% and 100% of 90 requests a second.
	seconds [3]float64
	bytes   int64
}

func paperRows() map[string]paperRow {
	const minute = 60
	return map[string]paperRow{
		"wget":            {[3]float64{27.16, 28.55, 28.89}, 77_982_064},
		"ListIdentifiers": {[3]float64{0.14, 0.46, 0.20}, 130_357},
		"oai_dc":          {[3]float64{0.34, 0.37, 0.37}, 756_555},
		"oai_crate":       {[3]float64{2.47, 8.34, 3.38}, 106_148_676},
		"File":            {[3]float64{9.56, 9.72, 9.50}, 106_429_668},
		"MD5":             {[3]float64{4.55, 4.52, 4.40}, 106_278_907},
		"SHA":             {[3]float64{19.36, 19.70, 19.96}, 106_190_722},
		"SHA-1":           {[3]float64{4.57, 4.49, 5.37}, 106_316_236},
		"WC":              {[3]float64{6.14, 6.11, 5.92}, 106_419_750},
		"Exif":            {[3]float64{4.60, 4.79, 4.51}, 106_163_645},
		"DC":              {[3]float64{31.13, 29.47, 28.66}, 106_612_082},
		"OTS":             {[3]float64{35.81, 36.43, 35.83}, 106_285_422},
		"MetaX":           {[3]float64{minute + 13.71, minute + 15.99, minute + 13.96}, 106_257_162},
		"Jhove":           {[3]float64{54.74, 54.99, 54.84}, 106_297_738},
		"Droid":           {[3]float64{44*minute + 14.01, 45*minute + 29.76, 47*minute + 23.29}, 106_649_382},
		"All but Droid":   {[3]float64{3*minute + 34.58, 3*minute + 38.84, 3*minute + 42.60}, 107_906_032},
		"All":             {[3]float64{47*minute + 42.45, 48*minute + 53.97, 50*minute + 9.76}, 108_407_266},
	}
}
