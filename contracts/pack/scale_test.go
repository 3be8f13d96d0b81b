//go:build unix

package pack

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/har/hartest"
)

// word spells a number so that it reads as a route word or a field's name.
func word(n int) string {
	const consonants, vowels = "bdklmnprst", "aeiou"
	text := "the"
	for range 3 {
		text += string(consonants[n%10]) + string(vowels[n/10%5])
		n /= 50
	}
	return text
}

// manyRoutes is n routes, of which every other is a write below a read.
func manyRoutes(on, n int, version string) []hartest.Entry {
	var entries []hartest.Entry
	for i := range n / 2 {
		entries = append(entries, get(on, version+"/"+word(i), soundCart), post(on, version+"/"+word(i)+"/items", `{"sku":"a"}`, `{}`))
	}
	return entries
}

// manyFields is a read of n fields, named by a format, and a write that needs it.
func manyFields(on, n int, format string) []hartest.Entry {
	const perObject = 10
	var objects []string
	for i := range n / perObject {
		var fields []string
		for j := range perObject {
			fields = append(fields, fmt.Sprintf(`"`+format+`":%s`, word(i*perObject+j), []string{"1", `"a"`, "true"}[j%3]))
		}
		objects = append(objects, fmt.Sprintf(`"%s":{%s}`, word(i), strings.Join(fields, ",")))
	}
	return []hartest.Entry{get(on, "/cart", `{"id":1,`+strings.Join(objects, ",")+"}"), post(on, "/cart/items", `{"sku":"a"}`, `{}`)}
}

// BenchmarkScale runs each command at two sizes, one ten times the other. Its
// cost should grow by no more than 12 times.
func BenchmarkScale(b *testing.B) {
	for _, kind := range []struct {
		name          string
		size          int
		before, after func(n int) []hartest.Entry
	}{
		{"routes", 300, func(n int) []hartest.Entry { return manyRoutes(1, n, "/v1") }, func(n int) []hartest.Entry { return manyRoutes(2, n, "/v1") }},
		{"moves", 300, func(n int) []hartest.Entry { return manyRoutes(1, n, "/v1") }, func(n int) []hartest.Entry { return manyRoutes(2, n, "/v2") }},
		{"renames", 100, func(n int) []hartest.Entry { return manyFields(1, n, "%sValue") }, func(n int) []hartest.Entry { return manyFields(2, n, "%s_value") }},
	} {
		for _, n := range []int{kind.size, 10 * kind.size} {
			b.Run(fmt.Sprint(kind.name, "=", n), func(b *testing.B) {
				benchmarkCommands(b, hartest.HAR(kind.before(n)...), hartest.HAR(kind.after(n)...))
			})
		}
	}
}

func benchmarkCommands(b *testing.B, before, after []byte) {
	var dir string
	var home Home
	open := func(file []byte) (*Pack, *Traffic) {
		p, err := OpenOrNew(dir, home)
		assert.NilError(b, err)
		traffic := p.NewTraffic(TrafficOptions{})
		if file != nil {
			assert.NilError(b, traffic.Read(b.Context(), bytes.NewReader(file)))
		}
		return p, traffic
	}
	spent := map[string]time.Duration{}
	step := func(name string, file []byte, run func(*Pack, *Traffic) error) {
		start := userTime()
		assert.NilError(b, run(open(file)))
		spent[name] += userTime() - start
	}
	for b.Loop() {
		dir, home = filepath.Join(b.TempDir(), "shop"), HomeAt(b.TempDir())
		step("import", before, func(p *Pack, t *Traffic) error { _, err := p.Import(b.Context(), t, false); return err })
		step("accept", nil, func(p *Pack, _ *Traffic) error { _, err := p.Accept(b.Context()); return err })
		step("verify", after, func(p *Pack, t *Traffic) error { _, err := p.Verify(b.Context(), t.Fixtures()); return err })
		step("list", nil, func(p *Pack, _ *Traffic) error { p.List(b.Context()); return nil })
	}
	for name, d := range spent {
		b.ReportMetric(d.Seconds()*1000/float64(b.N), name+"-cpu-ms")
	}
}

// userTime is the CPU time that the process has spent outside the kernel.
func userTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // which cannot fail for oneself
	return time.Duration(usage.Utime.Nano())
}
