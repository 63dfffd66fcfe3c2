// Package version says which Sheaf this is.
package version

// Number appears in the User-Agent and in every WARC file.
const Number = "0.1.0"
