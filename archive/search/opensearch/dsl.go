package opensearch

import "encoding/json"

// This file has as much of OpenSearch's language as Sheaf speaks.

const pageSize = 1000

type request struct {
	Query      clause                 `json:"query"`
	PostFilter *clause                `json:"post_filter,omitempty"`
	Size       int                    `json:"size"`
	Source     bool                   `json:"_source"`
	DocValues  []field                `json:"docvalue_fields,omitempty"`
	Sort       []order                `json:"sort,omitempty"`
	After      []json.RawMessage      `json:"search_after,omitempty"`
	Counts     bool                   `json:"track_total_hits"`
	Aggs       map[string]aggregation `json:"aggs,omitempty"`
}

type (
	order     map[field]direction
	direction string
)

const ascending, descending direction = "asc", "desc"

// A clause has one of its members.
type clause struct {
	Bool        *boolean           `json:"bool,omitempty"`
	Term        map[field]term     `json:"term,omitempty"`
	Terms       map[field][]string `json:"terms,omitempty"`
	Range       map[field]bounds   `json:"range,omitempty"`
	Phrase      map[field]phrase   `json:"match_phrase,omitempty"`
	Script      *scripted          `json:"script,omitempty"`
	ScriptScore *scripted          `json:"script_score,omitempty"`
}

type boolean struct {
	Must    []clause `json:"must,omitempty"`
	Filter  []clause `json:"filter,omitempty"`
	Should  []clause `json:"should,omitempty"`
	MustNot []clause `json:"must_not,omitempty"`
	Name    string   `json:"_name,omitempty"`
}

type term struct {
	Value       string `json:"value"`
	IgnoresCase bool   `json:"case_insensitive,omitempty"`
}

type bounds struct {
	First int64 `json:"gte"`
	Last  int64 `json:"lte"`
}

type phrase struct {
	Tokens string  `json:"query"`
	Boost  float64 `json:"boost,omitempty"`
}

type scripted struct {
	Query  *clause `json:"query,omitempty"`
	Script script  `json:"script"`
}

// The Source of a script is a constant. What users typed is only ever in Params.
type script struct {
	Source string `json:"source"`
	Params params `json:"params"`
}

type params struct {
	ByTarget  map[string]float64 `json:"by_target,omitempty"`
	Bounds    []string           `json:"bounds,omitempty"`
	OpenUntil []int64            `json:"open_until,omitempty"`
}

func is(f field, value string) clause { return clause{Term: map[field]term{f: {Value: value}}} }

func isOneOf(f field, values []string) clause {
	return clause{Terms: map[field][]string{f: append([]string{}, values...)}}
}

func anyOf(clauses ...clause) clause { return clause{Bool: &boolean{Should: clauses}} }

func unscored(c clause) clause { return clause{Bool: &boolean{Filter: []clause{c}}} }

type aggregation struct {
	Filter      *clause                `json:"filter,omitempty"`
	Terms       *largest               `json:"terms,omitempty"`
	Cardinality *distinct              `json:"cardinality,omitempty"`
	Aggs        map[string]aggregation `json:"aggs,omitempty"`
}

type largest struct {
	Field field `json:"field"`
	Size  int   `json:"size"`
	// PerShard is how many values each shard reports. A count lacks the shards that leave its value out.
	PerShard int `json:"shard_size"`
}

func topValues(f field, size int) *largest {
	const leastPerShard = 1000
	return &largest{Field: f, Size: size, PerShard: max(size, leastPerShard)}
}

type distinct struct {
	Field     field `json:"field"`
	ExactUpTo int   `json:"precision_threshold"`
}

type response struct {
	Hits struct {
		Total struct{ Value int }
		Hits  []found
	}
	Aggregations map[string]bucket
}

type found struct {
	ID     string   `json:"_id"`
	Source document `json:"_source"`
	Sort   []json.RawMessage
	Fields struct {
		Page []int64
		Site []string
	}
	Scores map[string]float64 `json:"matched_queries"`
}

// A bucket is the result of any aggregation. One inside another is named inner.
type bucket struct {
	Key       key
	Documents int `json:"doc_count"`
	Value     int
	Buckets   []bucket
	Inner     *bucket
}

func inner(a aggregation) map[string]aggregation { return map[string]aggregation{"inner": a} }

// A key is a string, or the digits of a number.
type key string

func (k *key) UnmarshalJSON(text []byte) error {
	if *k = key(text); text[0] != '"' {
		return nil
	}
	return json.Unmarshal(text, (*string)(k))
}

func (b bucket) within() []bucket {
	if b.Inner == nil {
		return nil
	}
	return b.Inner.Buckets
}
