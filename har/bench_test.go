package har_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/har/hartest"
)

// BenchmarkReader reads a 100 MB HAR. Its x-skip is the time taken as a multiple
// of one jsontext pass that only skips the same file.
func BenchmarkReader(b *testing.B) {
	var file bytes.Buffer
	assert.NilError(b, hartest.Write(&file, hartest.Options{Bytes: 100e6, Seed: 1}))
	b.SetBytes(int64(file.Len()))
	b.ReportAllocs()
	var skipping time.Duration
	for b.Loop() {
		for r := har.NewReader(bytes.NewReader(file.Bytes())); ; {
			e, err := r.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			assert.NilError(b, err)
			e.GraphQL()
		}
		b.StopTimer()
		start := time.Now()
		dec := jsontext.NewDecoder(bytes.NewReader(file.Bytes()), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		assert.NilError(b, dec.SkipValue())
		skipping += time.Since(start)
		b.StartTimer()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(skipping), "x-skip")
}

func BenchmarkDecodeBody(b *testing.B) {
	answer := "[" + string(bytes.Repeat([]byte(`{"id":12345,"title":"молоко 3,2%"},`), 250)) + "null]"
	for _, coding := range []string{"identity", "gzip", "br", "zstd"} {
		b.Run(coding, func(b *testing.B) {
			h, raw := header("Content-Encoding", coding), []byte(compress(coding, answer))
			b.ReportAllocs()
			for b.Loop() {
				har.DecodeBody(h, raw)
			}
		})
	}
	b.Run("noise", func(b *testing.B) {
		random, raw := rand.NewChaCha8([32]byte{}), make([]byte, 2000)
		b.ReportAllocs()
		for b.Loop() {
			_, _ = random.Read(raw)
			har.DecodeBody(nil, raw)
		}
	})
}
