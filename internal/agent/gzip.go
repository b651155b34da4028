package agent

import (
	"compress/gzip"
	"net/http"
	"slices"
	"strings"
	"sync"
)

var fastCompressors = sync.Pool{New: func() any {
	compressor, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // It fails only for a level that does not exist.
	return compressor
}}

// withFastGzip compresses at gzip's fastest level for the clients that plainly ask for gzip, as Prometheus does.
// promhttp has no setting for the level, and its own takes nearly three times as long to save a sixth of the bytes.
// Any other request is left to the handler, which weighs the client's preferences.
func withFastGzip(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		accepted := strings.Join(r.Header.Values("Accept-Encoding"), ",")
		if !slices.Contains(listEntries(accepted), "gzip") || strings.Contains(accepted, "identity") || strings.Contains(accepted, "*") {
			handler.ServeHTTP(w, r)
			return
		}
		compressor, _ := fastCompressors.Get().(*gzip.Writer)
		defer fastCompressors.Put(compressor)
		compressor.Reset(w)
		defer compressor.Close()

		w.Header().Set("Content-Encoding", "gzip")
		plain := r.Clone(r.Context())
		plain.Header.Del("Accept-Encoding")
		handler.ServeHTTP(compressedResponse{ResponseWriter: w, compressor: compressor}, plain)
	})
}

type compressedResponse struct {
	http.ResponseWriter
	compressor *gzip.Writer
}

func (r compressedResponse) Write(body []byte) (int, error) { return r.compressor.Write(body) }
