package caddymodule

import (
	"net/http"
	"reflect"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// forbidCaching makes a reply say no-store, since a stale list from a cache could
// make a harvester miss changes.
//
// A header directive may set Cache-Control after any handler has, as the reply
// passes its wrapper. So this slips a writer of its own below the last wrapper.
func forbidCaching(w http.ResponseWriter) {
	setNoStore(w.Header())
	var lowest *caddyhttp.ResponseWriterWrapper
	for wrapper := nextWrapper(w); wrapper != nil; wrapper = nextWrapper(wrapper.ResponseWriter) {
		lowest = wrapper
	}
	if lowest != nil {
		lowest.ResponseWriter = noStoreWriter{&caddyhttp.ResponseWriterWrapper{ResponseWriter: lowest.ResponseWriter}}
	}
}

func setNoStore(header http.Header) {
	header.Set("Cache-Control", "no-store")
	// A CDN obeys these in place of that.
	header.Del("Cdn-Cache-Control")
	header.Del("Surrogate-Control")
	// Or nginx would hold back the white space that keeps a client waiting.
	header.Set("X-Accel-Buffering", "no")
}

// nextWrapper returns the first of Caddy's wrappers at or below w, or nil. The
// types that embed one are private, hence the reflection.
func nextWrapper(w http.ResponseWriter) *caddyhttp.ResponseWriterWrapper {
	for {
		if value := reflect.Indirect(reflect.ValueOf(w)); value.Kind() == reflect.Struct {
			field := value.FieldByName("ResponseWriterWrapper")
			if field.IsValid() && field.CanInterface() {
				if wrapper, ok := reflect.TypeAssert[*caddyhttp.ResponseWriterWrapper](field); ok {
					return wrapper
				}
			}
		}
		outer, ok := w.(interface{ Unwrap() http.ResponseWriter })
		if !ok {
			return nil
		}
		w = outer.Unwrap()
	}
}

type noStoreWriter struct {
	*caddyhttp.ResponseWriterWrapper
}

func (w noStoreWriter) WriteHeader(status int) {
	setNoStore(w.Header())
	w.ResponseWriter.WriteHeader(status)
}
