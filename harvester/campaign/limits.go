package campaign

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

var (
	wholeNumber = regexp.MustCompile(`^(?:0|[1-9]\d*|[1-9]\d{0,2}(?:[,_ ]\d{3})+)$`)
	objectsUnit = regexp.MustCompile(`(?i)\s*(?:urls?|objects?)$`)
)

func parseCount(text string) (int64, error) {
	count, err := strconv.ParseInt(strings.NewReplacer(",", "", "_", "", " ", "").Replace(text), 10, 64)
	if err != nil || !wholeNumber.MatchString(text) {
		return 0, fmt.Errorf("%q is not a whole number; write it like 10000", text)
	}
	return count, nil
}

// parseLimit needs a size to end in B, since 10k may as well mean objects.
func parseLimit(text string) (harvester.Limit, error) {
	if strings.EqualFold(text, "unlimited") {
		return harvester.Limit{}, nil
	}
	if count, err := parseCount(objectsUnit.ReplaceAllString(text, "")); err == nil && count > 0 {
		return harvester.Limit{URLs: count}, nil
	}
	if size, err := bytesize.Parse(text); err == nil && strings.HasSuffix(strings.ToUpper(text), "B") {
		return harvester.Limit{Bytes: size}, nil
	}
	return harvester.Limit{}, fmt.Errorf("%q is not a limit; write a size like 10MB, a number of objects like 5000, or unlimited", text)
}

func (b *builder) setSteps(s setting) error {
	b.part.round.Steps = nil
	return s.each(func(text string) error {
		limit, err := parseLimit(text)
		if err != nil {
			return err
		}
		for _, earlier := range b.part.round.Steps {
			if earlier == (harvester.Limit{}) || limit.URLs > 0 && limit.URLs <= earlier.URLs || limit.Bytes > 0 && limit.Bytes <= earlier.Bytes {
				return fmt.Errorf("%s comes after %s; each step is the total for a domain, so they must rise", limit, earlier)
			}
		}
		b.part.round.Steps = append(b.part.round.Steps, limit)
		return nil
	})
}

func (b *builder) setLimits(s setting) error {
	limits, err := settingsIn(s.value, "govt.nz: 50000", strings.ToLower)
	if b.part.round.Limits == nil {
		b.part.round.Limits = map[string]harvester.Limit{}
	}
	for _, l := range limits {
		err = errors.Join(err, l.one(func(text string) error {
			if l.key == "*" || l.key == "default" {
				return errors.New("the limit for all other domains goes under steps, as in steps: [10000]")
			}
			suffix, err := weburl.ParseSite(l.key)
			if err != nil {
				return err
			}
			if domain := weburl.Domain(suffix); domain != suffix {
				return fmt.Errorf("a limit counts a whole domain; write %s", domain)
			}
			b.part.round.Limits[suffix], err = parseLimit(text)
			return err
		}))
	}
	return err
}
