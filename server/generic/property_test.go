package generic_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/har/hartest"
	"github.com/kalka-mcp/kalka/redact"
)

// A board is a document with masked fields, masked text and lists of each kind.
type board struct {
	Label    string    `json:"label"`
	Password string    `json:"password"`
	Cards    []card    `json:"cards"`
	Contacts []contact `json:"contacts"` // they have no id
	Tags     []string  `json:"tags"`
}

type card struct {
	ID     int    `json:"id"`
	Title  string `json:"title"`
	Token  string `json:"token"`
	Text   string `json:"text"`
	Owners []user `json:"owners"`
}

type user struct {
	ID    string `json:"user_id"`
	Phone string `json:"phone"`
}

type contact struct {
	Role  string `json:"role"`
	Email string `json:"email"`
}

type dice struct{ *rand.Rand }

func several[T any](d dice, most int, one func(i int) T) []T {
	items := make([]T, 1+d.IntN(most))
	for i := range items {
		items[i] = one(i)
	}
	return items
}

func (d dice) email() string { return fmt.Sprintf("u%d@mail.example", d.IntN(1e6)) }

func (d dice) board() board {
	sizes := []int{2, 2, 2, 3, 2, 0}
	sizes[d.IntN(len(sizes))] = 40 // one sort of list may be too long for a result
	return board{
		Label: "Home", Password: fmt.Sprint("pw", d.Int()),
		Cards: several(d, sizes[0], func(i int) card {
			text := several(d, sizes[1], func(line int) string { return fmt.Sprintf("\tstep %d.%d: ask %s", i, line, d.email()) })
			return card{ID: 100 + i, Title: "card", Token: fmt.Sprint("t", d.Int()), Text: strings.Join(text, "\n"),
				Owners: several(d, sizes[2], func(j int) user {
					return user{ID: fmt.Sprint("u", j), Phone: fmt.Sprint("+1415555", 1000+d.IntN(9000))}
				})}
		}),
		Contacts: several(d, sizes[3], func(int) contact { return contact{Role: []string{"home", "work", "desk"}[d.IntN(3)], Email: d.email()} }),
		Tags:     several(d, sizes[4], func(i int) string { return fmt.Sprint("tag-", i) }),
	}
}

// rearrange may reorder and drop the items that were shown. It returns them, and the
// true items that they and any that were cut off stand for.
func rearrange[T any](d dice, shown, truth []T) (sent, want []T) {
	order := make([]int, len(shown))
	for i := range order {
		order[i] = i
	}
	if d.IntN(3) == 0 {
		order = d.Perm(len(shown))
	}
	if d.IntN(3) == 0 {
		order = slices.DeleteFunc(order, func(int) bool { return d.IntN(3) == 0 })
	}
	sent, want = []T{}, []T{}
	for _, i := range order {
		sent, want = append(sent, shown[i]), append(want, truth[i])
	}
	return sent, append(want, truth[len(shown):]...)
}

// edit changes a board as a model would, and the true board to match.
func (d dice) edit(shown, truth board) (sent, want board) {
	sent, want = shown, truth
	sent.Label, want.Label = "Work", "Work"
	sent.Cards, want.Cards = rearrange(d, shown.Cards, truth.Cards)
	sent.Contacts, want.Contacts = rearrange(d, shown.Contacts, truth.Contacts)
	sent.Tags, want.Tags = rearrange(d, shown.Tags, truth.Tags)
	for i := range sent.Cards {
		s, w := &sent.Cards[i], &want.Cards[i]
		switch d.IntN(8) {
		case 0:
			s.Title, w.Title = "renamed", "renamed"
		case 1:
			s.Text, w.Text = "first\n"+s.Text, "first\n"+w.Text
		case 2:
			s.Owners, w.Owners = rearrange(d, s.Owners, w.Owners)
		case 3:
			_, s.Text, _ = strings.Cut(s.Text, "\n")
			_, w.Text, _ = strings.Cut(w.Text, "\n")
		}
	}
	return sent, want
}

// TestAWriteSendsTrueValuesOrNothing runs more rounds with KALKA_ROUNDS=5000.
func TestAWriteSendsTrueValuesOrNothing(t *testing.T) {
	t.Parallel()
	rounds, err := strconv.Atoi(cmp.Or(os.Getenv("KALKA_ROUNDS"), "80"))
	assert.NilError(t, err)
	encode := func(b board) string {
		text, err := json.Marshal(b)
		assert.NilError(t, err)
		return string(text)
	}
	d := dice{rand.New(rand.NewPCG(1, 2))}
	recorded := encode(d.board())
	s := newShop(t,
		hartest.Entry{URL: origin + "/api/v1/board", Answer: recorded},
		hartest.Entry{Method: "PUT", URL: origin + "/api/v1/board", Body: recorded, Answer: `{"saved":true}`})
	assert.NilError(t, s.pack().Configure(t.Context(), map[string]string{pack.SettingMaxResult: "1500"}))
	c := s.connect("put_board")

	written, writtenAfterCut := 0, 0
	for round := range rounds {
		truth := d.board()
		s.answer("GET board", "", encode(truth))
		read := c.OK("get_board", "")
		var shown board
		assert.NilError(t, json.Unmarshal([]byte(read.Get("result")), &shown))
		assert.Equal(t, shown.Password, "[redacted]")

		sent, want := d.edit(shown, truth)
		if d.IntN(4) == 0 { // the service need not keep its own order
			slices.Reverse(truth.Cards)
			s.answer("GET board", "", encode(truth))
		}
		s.arrived()
		r := c.Call("put_board", `{"body":`+encode(sent)+`}`)
		arrivals := slices.DeleteFunc(s.arrived(), func(request string) bool { return strings.HasPrefix(request, "GET") })
		if r.Error != nil {
			assert.Assert(t, len(arrivals) == 0, "round %d: %s", round, r.Text)
			continue
		}
		assert.Equal(t, len(arrivals), 1)
		var got board
		assert.NilError(t, json.Unmarshal([]byte(strings.TrimPrefix(arrivals[0], "PUT /api/v1/board ")), &got))
		for _, contacts := range [][]contact{got.Contacts, want.Contacts} { // two that look alike have no order
			slices.SortFunc(contacts, func(a, b contact) int { return strings.Compare(a.Email, b.Email) })
		}
		assert.DeepEqual(t, got, want)
		written++
		if read.Get("truncated") != "" {
			writtenAfterCut++
		}
	}
	t.Logf("%d of %d were written, %d of them after a cut", written, rounds, writtenAfterCut)
	assert.Check(t, written > rounds/2 && writtenAfterCut > 0, "refusing everything would pass too")
}

// junk returns JSON of any shape, made of a board's names and of masks.
func (d dice) junk(depth int) string {
	names := strings.Fields("label password cards contacts tags id title token text owners user_id phone role email 100 101 [redacted-1]")
	scalars := strings.Fields(`null true 100 101 1.5 "" "u0" "100" "card" "[redacted]" "x[redacted]" "****11" "{}" "…"`)
	switch roll := d.IntN(6); {
	case depth > 0 && roll == 0:
		return "[" + strings.Join(several(d, 3, func(int) string { return d.junk(depth - 1) })[d.IntN(2):], ",") + "]"
	case depth == 4 || depth > 0 && roll < 4:
		order := d.Perm(len(names))
		return "{" + strings.Join(several(d, 2, func(i int) string { return `"` + names[order[i]] + `":` + d.junk(depth-1) }), ",") + "}"
	}
	return scalars[d.IntN(len(scalars))]
}

func TestAnyArgumentsAreRefusedOrSentWithNoMask(t *testing.T) {
	t.Parallel()
	rounds, err := strconv.Atoi(cmp.Or(os.Getenv("KALKA_ROUNDS"), "80"))
	assert.NilError(t, err)
	d := dice{rand.New(rand.NewPCG(3, 4))}
	doc, err := json.Marshal(d.board())
	assert.NilError(t, err)
	for _, method := range []string{"PUT", "PATCH"} {
		e := newEditor(t, string(doc), method, string(doc))
		e.read()
		for range rounds {
			args := `{"` + []string{"body", "changes", "changes"}[d.IntN(3)] + `":` + d.junk(3+d.IntN(2)) + `}`
			got := e.try(args)
			assert.Assert(t, got == invalid || strings.HasPrefix(got, "{") && !redact.HasMask(got), "%s gave %s", args, got)
		}
	}
}
