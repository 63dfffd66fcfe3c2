//go:build !linux

package inventory

func birthTime(name string) (int64, error) { return changeTime(name) }
