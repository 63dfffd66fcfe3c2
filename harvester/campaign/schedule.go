package campaign

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/sheaf-archive/sheaf/internal/cli/duration"
	"github.com/sheaf-archive/sheaf/internal/cli/suggest"
)

var (
	everyUnit  = regexp.MustCompile(`^(?:(\d{1,3}) ?)?(hour|day|week|month|year)s?$`)
	timesAUnit = regexp.MustCompile(`^(?:once|(twice)|([1-9]\d{0,2}) times) (?:an?|per|each) (hour|day|week|month|year)$`)
)

const scheduleAdvice = "write daily, every 6h, 4 times a year, or five fields of cron like '30 6 * * 1-5'"

// A schedule has a pause from one round's start to the next, or else times of day.
type schedule struct {
	text   string
	months int
	pause  time.Duration
	clock  cron.Schedule
}

func parseSchedule(text string) (*schedule, error) {
	words := []string{"hourly", "daily", "weekly", "monthly", "quarterly", "yearly"}
	typed := strings.Join(strings.Fields(text), " ")
	plain := strings.ToLower(typed)
	for i, word := range words {
		if plain == word {
			plain = []string{"hour", "day", "week", "month", "3 months", "year"}[i]
		}
	}
	s := &schedule{text: typed}
	if s.readPause(strings.TrimPrefix(strings.TrimPrefix(plain, "@"), "every ")) && !strings.HasSuffix(typed, "M") {
		return s, nil
	}
	// The cron library panics at a time zone with nothing after it.
	mayBeCron := len(strings.Fields(typed)) >= 5 || strings.HasPrefix(typed, "@") && !strings.HasPrefix(plain, "@every")
	if mayBeCron {
		if err := s.readCron(typed); err != nil {
			return nil, fmt.Errorf("%q is not a schedule (%w); %s", text, err, scheduleAdvice)
		}
		return s, nil
	}
	if meant := suggest.Nearest(plain, words); meant != "" {
		return nil, fmt.Errorf("%q is not a schedule; did you mean %q?", text, meant)
	}
	return nil, fmt.Errorf("%q is not a schedule; %s", text, scheduleAdvice)
}

func (s *schedule) readCron(text string) (err error) {
	s.clock, err = cron.ParseStandard(text)
	if err == nil && s.clock.Next(time.Now()).IsZero() {
		return errors.New("that day never comes")
	}
	return err
}

func (s *schedule) readPause(text string) bool {
	units := map[string]time.Duration{"hour": time.Hour, "day": duration.Day, "week": duration.Week, "month": 730 * time.Hour, "year": 365 * duration.Day}
	months := map[string]int{"month": 1, "year": 12}
	if found := everyUnit.FindStringSubmatch(text); found != nil {
		count, _ := strconv.Atoi(cmp.Or(found[1], "1")) // they are digits
		s.months = count * months[found[2]]
		if s.months == 0 {
			s.pause = time.Duration(count) * units[found[2]]
		}
	} else if found := timesAUnit.FindStringSubmatch(text); found != nil {
		times, _ := strconv.Atoi(cmp.Or(found[2], strings.Replace(found[1], "twice", "2", 1), "1"))
		if whole := months[found[3]]; whole > 0 && whole%times == 0 {
			s.months = whole / times
		} else {
			s.pause = units[found[3]] / time.Duration(times)
		}
	} else {
		s.pause, _ = duration.Parse(text) // 0 is refused below
	}
	return s.pause > 0 || s.months > 0
}

// first is when a schedule that begins at some time has its first round.
func (s *schedule) first(from time.Time) time.Time {
	if s.clock != nil {
		return s.clock.Next(from.Local().Add(-time.Second))
	}
	return from
}

// after depends only on when the last round began, so missed ones never pile up.
func (s *schedule) after(began time.Time) time.Time {
	if s.clock != nil {
		return s.clock.Next(began.Local())
	}
	return began.AddDate(0, s.months, 0).Add(s.pause)
}

func (s *schedule) String() string {
	if s == nil {
		return ""
	}
	return s.text
}
