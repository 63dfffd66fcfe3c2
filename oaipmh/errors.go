package oaipmh

import (
	"fmt"
	"net/http"
	"time"
)

// Code names an error condition of the protocol. It is an error itself, so
// errors.Is(err, NoRecordsMatch) tests for one.
type Code string

// The codes of section 3.6 of the protocol.
const (
	BadArgument             Code = "badArgument"
	BadResumptionToken      Code = "badResumptionToken"
	BadVerb                 Code = "badVerb"
	CannotDisseminateFormat Code = "cannotDisseminateFormat"
	IDDoesNotExist          Code = "idDoesNotExist"
	NoMetadataFormats       Code = "noMetadataFormats"
	NoRecordsMatch          Code = "noRecordsMatch"
	NoSetHierarchy          Code = "noSetHierarchy"
)

func (c Code) Error() string { return string(c) }

// Error is a protocol error with its explanation.
type Error struct {
	Code    Code
	Message string
}

func (e *Error) Error() string {
	if e.Message == "" {
		return string(e.Code)
	}
	return string(e.Code) + ": " + e.Message
}

// Unwrap returns the code.
func (e *Error) Unwrap() error { return e.Code }

func errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// UnavailableError from a Repository becomes HTTP 503 with Retry-After. The
// client sees Reason.
type UnavailableError struct {
	Reason     string
	RetryAfter time.Duration
}

func (e *UnavailableError) Error() string { return e.Reason }

// StatusError is an HTTP error that came with no OAI-PMH error inside.
type StatusError struct {
	Status int
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("the server answered HTTP %d %s", e.Status, http.StatusText(e.Status))
}

// RequestError names the request during which a Client met an error.
type RequestError struct {
	URL string
	Err error
}

func (e *RequestError) Error() string { return e.URL + ": " + e.Err.Error() }

// Unwrap returns the cause.
func (e *RequestError) Unwrap() error { return e.Err }
