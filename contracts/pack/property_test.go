package pack

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/har/hartest"
)

// An inventor makes up traffic. It draws on few names, so that shapes collide.
type inventor struct{ *rand.Rand }

func (in inventor) pick(from ...string) string { return from[in.IntN(len(from))] }

func (in inventor) value(depth int) string {
	switch n := in.IntN(10); {
	case depth == 0 || n < 4:
		return in.pick(`1`, `1.5`, `"text"`, `"2026-01-31"`, `"5.00"`, `""`, `true`, `null`, `[]`, `{}`)
	case n < 7:
		return in.object(depth - 1)
	case n < 9:
		return "[" + in.object(depth-1) + "," + in.object(depth-1) + "]"
	}
	return fmt.Sprintf(`{"%d":%s}`, 1000+in.IntN(1000), in.object(depth-1))
}

func (in inventor) object(depth int) string {
	var members []string
	for _, name := range []string{"id", "total", "items", "owner", "next"} {
		if in.IntN(3) > 0 {
			members = append(members, strconv.Quote(name)+":"+in.value(depth))
		}
	}
	if in.IntN(2) == 0 {
		members = append(members, in.pick(`"type":"card"`, `"type":"fee"`, `"kind":"note"`, `"type":"some text"`, `"status":"ok"`, `"event_type":"paid"`))
	}
	in.Shuffle(len(members), reflect.Swapper(members))
	return "{" + strings.Join(members, ",") + "}"
}

func (in inventor) traffic(on int) []hartest.Entry {
	entries := make([]hartest.Entry, 1+in.IntN(8))
	for i := range entries {
		answer := in.object(in.IntN(4))
		if in.IntN(10) == 0 {
			answer = `{"success":false,"error":"later"}`
		}
		entries[i] = get(on, "/cart"+in.pick("", "", "?fields=id,total", "?view=short", "?expand=owner", "?limit=2"), answer)
		if in.IntN(3) == 0 {
			entries[i] = post(on, "/cart", in.object(1), answer)
		}
	}
	return entries
}

// batches returns the entries in another order, cut into files.
func (in inventor) batches(entries []hartest.Entry) [][]hartest.Entry {
	entries = slices.Clone(entries)
	in.Shuffle(len(entries), reflect.Swapper(entries))
	return slices.Collect(slices.Chunk(entries, 1+in.IntN(len(entries))))
}

// tangledSeeds give traffic in which recursion runs through maps and cases, or differs from file to file.
var tangledSeeds = []int{38, 95, 165, 168, 172, 184, 209, 218, 289, 325}

// TestAnyTrafficVerifiesAgainstItself tries the first 20 seeds and the tangled ones.
// KALKA_SEEDS=200 tries more.
func TestAnyTrafficVerifiesAgainstItself(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	first, _ := strconv.Atoi(os.Getenv("KALKA_SEEDS"))
	seeds := slices.Clone(tangledSeeds)
	for seed := range cmp.Or(first, 20) {
		if !slices.Contains(tangledSeeds, seed) {
			seeds = append(seeds, seed)
		}
	}
	for _, seed := range seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			in, r := inventor{rand.New(rand.NewPCG(uint64(seed), 0))}, newRig(t)
			passes := func(step string, entries []hartest.Entry, severities ...contracts.Severity) {
				t.Helper()
				for _, batch := range append(in.batches(entries), entries) {
					found := r.alarms(batch...).Only(severities...)
					assert.Assert(t, len(found) == 0, "%s: %v\nin %s", step, found, describeEntries(batch))
				}
			}
			old, next := in.traffic(1), in.traffic(2)
			for _, batch := range in.batches(old) {
				r.add(batch...)
			}
			r.accept()
			passes("itself", old, contracts.Breaking, contracts.Warning)

			r.add(next...)
			for _, e := range r.acceptAlso() {
				assert.Assert(t, len(e.Left) == 0, "left: %v", e.Left)
			}
			passes("the old", old, contracts.Breaking)
			passes("the new", next, contracts.Breaking)
			passes("both", slices.Concat(old, next), contracts.Breaking)
		})
	}
}

func describeEntries(entries []hartest.Entry) string {
	var b strings.Builder
	for _, e := range entries {
		fmt.Fprintln(&b, e.URL, e.Body, e.Answer)
	}
	return b.String()
}
