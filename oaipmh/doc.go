// Package oaipmh serves and harvests repositories over OAI-PMH 2.0.
//
// To serve, implement [Repository] and give it to a [Handler], which checks
// arguments, makes resumption tokens and writes the XML. To harvest, use a
// [Client].
//
// Both sides stream: a record's metadata may be larger than memory. So the
// metadata of a [Received] record can be read only until the next record is
// asked for, and a Handler that meets an error in mid-list can only cut the
// connection.
package oaipmh
