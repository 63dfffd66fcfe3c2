package oaipmh

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	argVerb       = "verb"
	argIdentifier = "identifier"
	argPrefix     = "metadataPrefix"
	argFrom       = "from"
	argUntil      = "until"
	argSet        = "set"
	argToken      = "resumptionToken"
)

var (
	prefixSyntax = regexp.MustCompile(`^[\w\-.!~*'()]+$`)
	setSyntax    = regexp.MustCompile(`^[\w\-.!~*'()]+(:[\w\-.!~*'()]+)*$`)
	uriSyntax    = regexp.MustCompile(`^([\w\-.!~*'();/?:@&=+$,]|%[0-9A-Fa-f]{2})+$`)
)

// ValidSetSpec reports whether spec may be sent as a set argument.
func ValidSetSpec(spec string) bool { return setSyntax.MatchString(spec) }

// ValidPrefix reports whether prefix can be a metadataPrefix.
func ValidPrefix(prefix string) bool { return prefixSyntax.MatchString(prefix) }

// request holds the arguments of one request, for server and client alike.
type request struct {
	verb       verb
	identifier string
	query      Query
	token      string
}

type argument struct{ name, value string }

// arguments lists those that are set.
func (r request) arguments() []argument {
	return slices.DeleteFunc([]argument{
		{argVerb, string(r.verb)},
		{argIdentifier, r.identifier},
		{argPrefix, r.query.Prefix},
		{argFrom, r.query.From.String()},
		{argUntil, r.query.Until.String()},
		{argSet, r.query.Set},
		{argToken, r.token},
	}, func(a argument) bool { return a.value == "" })
}

func (r request) encode() string {
	var pairs []string
	for _, a := range r.arguments() {
		// Section 3.1.1.3 wants %20, and not every server reads + as a space.
		pairs = append(pairs, a.name+"="+strings.ReplaceAll(url.QueryEscape(a.value), "+", "%20"))
	}
	return strings.Join(pairs, "&")
}

// echo lists the arguments that a reply can repeat and still be valid.
func (r request) echo() []argument {
	if _, err := url.Parse(r.identifier); err != nil || !uriSyntax.MatchString(r.identifier) {
		r.identifier = ""
	}
	return r.arguments()
}

// signature returns the arguments that v needs and those that it allows.
func (v verb) signature() (required, optional []string, known bool) {
	switch v {
	case verbIdentify:
		return nil, nil, true
	case verbListMetadataFormats:
		return nil, []string{argIdentifier}, true
	case verbListSets:
		return nil, []string{argToken}, true
	case verbGetRecord:
		return []string{argIdentifier, argPrefix}, nil, true
	case verbListIdentifiers, verbListRecords:
		return []string{argPrefix}, []string{argFrom, argUntil, argSet, argToken}, true
	}
	return nil, nil, false
}

// parseRequest reads URL-encoded arguments. Its errors are badVerb and
// badArgument.
func parseRequest(encoded string, finest Granularity) (request, error) {
	args, syntaxErr := url.ParseQuery(encoded)
	v := verb(args.Get(argVerb))
	if _, _, known := v.signature(); !known || len(args[argVerb]) != 1 {
		return request{}, errorf(BadVerb, "give verb once, as one of Identify, ListMetadataFormats, ListSets, GetRecord, ListIdentifiers and ListRecords")
	}
	if syntaxErr != nil {
		return request{}, errorf(BadArgument, "the arguments are not properly percent-encoded: %v", syntaxErr)
	}
	delete(args, argVerb)
	// The paper that introduced CRATEs spells it so in its example.
	if dates, found := args["From"]; found {
		args[argFrom] = append(args[argFrom], dates...)
		delete(args, "From")
	}
	if err := checkNames(v, args); err != nil {
		return request{}, err
	}
	query, err := parseQuery(args, finest)
	if err != nil {
		return request{}, err
	}
	return request{verb: v, identifier: args.Get(argIdentifier), query: query, token: args.Get(argToken)}, nil
}

func checkNames(v verb, args url.Values) error {
	required, optional, _ := v.signature()
	allowed := slices.Concat([]string{argVerb}, required, optional)
	for _, name := range slices.Sorted(maps.Keys(args)) {
		switch {
		case !slices.Contains(allowed, name):
			return errorf(BadArgument, "%s has no argument %q; it takes %s", v, name, strings.Join(allowed, ", "))
		case len(args[name]) > 1:
			return errorf(BadArgument, "%s is given more than once", name)
		case args.Get(name) == "":
			return errorf(BadArgument, "%s is empty; give it a value or leave it out", name)
		}
	}
	if args.Has(argToken) {
		if len(args) > 1 {
			return errorf(BadArgument, "send resumptionToken with the verb alone; the token contains the other arguments")
		}
		return nil
	}
	for _, name := range required {
		if !args.Has(name) {
			return errorf(BadArgument, "%s needs the argument %s", v, name)
		}
	}
	return nil
}

func parseQuery(args url.Values, finest Granularity) (Query, error) {
	q := Query{Prefix: args.Get(argPrefix), Set: args.Get(argSet)}
	if q.Prefix != "" && !prefixSyntax.MatchString(q.Prefix) {
		return q, errorf(BadArgument, "%q is not a valid metadataPrefix; see ListMetadataFormats", q.Prefix)
	}
	if q.Set != "" && !ValidSetSpec(q.Set) {
		return q, errorf(BadArgument, "%q is not a valid set; see ListSets", q.Set)
	}
	var err error
	if q.From, err = parseBound(args, argFrom, finest); err != nil {
		return q, err
	}
	if q.Until, err = parseBound(args, argUntil, finest); err != nil {
		return q, err
	}
	switch {
	case q.From.IsZero() || q.Until.IsZero():
	case q.From.granularity != q.Until.granularity:
		return q, errorf(BadArgument, "give from and until both as days or both as seconds")
	case q.From.First().After(q.Until.First()):
		return q, errorf(BadArgument, "from is later than until")
	}
	return q, nil
}

func parseBound(args url.Values, name string, finest Granularity) (Datestamp, error) {
	if !args.Has(name) {
		return Datestamp{}, nil
	}
	bound, err := ParseDatestamp(args.Get(name))
	if err != nil {
		return bound, errorf(BadArgument, "%s: %v", name, err)
	}
	if finest == Days && bound.granularity != Days {
		return bound, errorf(BadArgument, "%s: this repository's granularity is one day; leave out the time", name)
	}
	return bound, nil
}
