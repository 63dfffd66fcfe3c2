package harvester

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/version"
	"github.com/sheaf-archive/sheaf/internal/weburl"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// DefaultDelay is a polite Options.Delay.
const DefaultDelay = time.Second

// Options say what to harvest, and how. URLs and Archive are required.
type Options struct {
	// URLs are sites or OAI-PMH endpoints. Their servers may have private
	// addresses; nothing that they lead to may.
	URLs []string
	// Archive is the folder to write into. It is made if need be.
	Archive    string
	Collection string

	// From, Until and Set choose records. Without From, the harvest goes on
	// from where the last one of the same endpoint and set got to.
	From, Until oaipmh.Datestamp
	Set         string
	// Full lists everything again and compares it with the archive.
	Full bool
	// ByReference fetches each resource with a request of its own.
	ByReference bool

	// Delay is the least pause between requests to one host. With 0 there is
	// no pause at all, unless a server asks for one.
	Delay time.Duration
	// Contact is a URL or address for webmasters, put in the User-Agent.
	Contact string
	// ConnectTo holds rules of the form HOSTGLOB=IP[:PORT]; the first match wins.
	ConnectTo    []string
	AllowPrivate bool
	// MaxFileSize and MaxFetchTime limit each resource, unless they are 0.
	MaxFileSize  int64
	MaxFetchTime time.Duration
	// MaxWARCSize is the size at which a WARC file is finished. Default: 1 GB.
	MaxWARCSize int64

	// Notice and Progress, if not nil, are called on the goroutine of Run. A
	// notice may quote a server, so it may hold any character.
	Notice   func(text string)
	Progress func(Progress)
}

// Validate explains the first option that is wrong. It touches nothing.
func (o Options) Validate() error {
	_, err := o.fetchOptions()
	switch {
	case err != nil:
		return err
	case len(o.URLs) == 0:
		return errors.New("there is nothing to harvest; give the URL of a site or an OAI-PMH endpoint")
	case o.Archive == "":
		return errors.New("there is nowhere to store the harvest; name a folder with --archive")
	case o.Set != "" && !oaipmh.ValidSetSpec(o.Set):
		return fmt.Errorf("%q cannot be a set; write it like mime:image:jpeg, with _ for a character such as +", o.Set)
	case !o.From.IsZero() && !o.Until.IsZero() && o.From.First().After(o.Until.Last()):
		return fmt.Errorf("from %s is later than until %s; swap them", o.From, o.Until)
	case o.Delay < 0 || o.MaxFetchTime < 0 || o.MaxFileSize < 0 || o.MaxWARCSize < 0:
		return errors.New("a delay or a limit is negative; use 0 for none")
	case strings.ContainsFunc(o.Contact, func(c rune) bool { return c > '~' || unicode.IsControl(c) || c == '(' || c == ')' }):
		return fmt.Errorf("the contact %q cannot stand in a User-Agent; write it like https://library.example/harvest", o.Contact)
	}
	return archive.CheckCollection(o.Collection)
}

func (o Options) fetchOptions() (fetch.Options, error) {
	options := fetch.Options{
		UserAgent: "sheaf/" + version.Number, Delay: o.Delay,
		MaxSize: o.MaxFileSize, MaxTime: o.MaxFetchTime, AllowPrivate: o.AllowPrivate,
	}
	if o.Contact != "" {
		options.UserAgent += " (+" + o.Contact + ")"
	}
	for _, text := range o.URLs {
		seed, err := weburl.Parse(text)
		if err != nil {
			return options, err
		}
		options.Typed = append(options.Typed, seed)
	}
	for _, text := range o.ConnectTo {
		route, err := fetch.ParseRoute(text)
		if err != nil {
			return options, err
		}
		options.ConnectTo = append(options.ConnectTo, route)
	}
	return options, nil
}

// settings is the record of the options that the harvest log keeps.
func (o Options) settings() string {
	return fmt.Sprintf("urls=%q from=%s until=%s set=%s full=%t by-reference=%t delay=%s contact=%q connect-to=%q allow-private=%t max-file-size=%d max-fetch-time=%s",
		o.URLs, o.From, o.Until, o.Set, o.Full, o.ByReference, o.Delay, o.Contact, o.ConnectTo, o.AllowPrivate, o.MaxFileSize, o.MaxFetchTime)
}
