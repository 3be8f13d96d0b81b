package payment

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/server"
)

// This file is the guard against paying twice. A caller that has lost an answer
// may come back with the same payment, or with another tool, another order or a
// sum that is a little different. So each quote is compared with the attempts
// that are open or were paid in the last Day.

// A likeness says how much an earlier attempt resembles a payment.
type likeness int

const (
	unrelated likeness = iota
	samePayee
	similar // about the same sum, or much the same goods
	same    // the very payment: it is refused unless the quote names it in Despite
)

// An earlier is an attempt that the person should know of before paying.
type earlier struct {
	Attempt
	like likeness
}

// isRepeat reports whether the person is warned that the payment may repeat it.
func (e earlier) isRepeat() bool { return e.like != unrelated }

// Payee returns the digest by which a journal knows a payee, from something that
// names them: a phone, an account, a train. Case, punctuation and leading zeros
// do not count. The digest is short, so that many phones and accounts share it.
func Payee(name ...string) string {
	plain := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, strings.Join(name, ""))
	return digest(strings.TrimLeft(plain, "0"), 6)
}

// Goods returns what a journal keeps of a basket, from the ids of its goods. Each
// digest is so short that many goods share it: enough to compare two baskets.
func Goods(ids ...string) []string {
	var digests []string
	for _, id := range ids {
		digests = append(digests, digest(id, 3))
	}
	slices.Sort(digests)
	return slices.Compact(digests)
}

func digest(text string, length int) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:length]
}

func shared(a, b []string) (n int) {
	for _, item := range a {
		if slices.Contains(b, item) {
			n++
		}
	}
	return n
}

// isAbout reports whether two sums differ by no more than 2%, or by less than one
// unit of the currency.
func isAbout(a, b decimal.Decimal) bool {
	gap := a.Sub(b).Abs()
	return gap.LessThan(decimal.New(1, 0)) || gap.LessThanOrEqual(decimal.Max(a, b).Mul(decimal.New(2, -2)))
}

// withAndWithoutFee returns both sums that a caller may have taken for a payment's.
func withAndWithoutFee(total decimal.Decimal, refs map[string]string) []decimal.Decimal {
	fee, err := decimal.NewFromString(refs[RefFee])
	if err != nil || !isAmount(fee) {
		return []decimal.Decimal{total}
	}
	return []decimal.Decimal{total, total.Sub(fee)}
}

func (q Quote) costsAbout(a Attempt) bool {
	for _, sum := range withAndWithoutFee(q.Amount, q.Refs) {
		if slices.ContainsFunc(withAndWithoutFee(a.Amount, a.Refs), func(other decimal.Decimal) bool { return isAbout(sum, other) }) {
			return a.Currency == q.Currency
		}
	}
	return false
}

// hasGoodsOf reports whether half of the larger basket, or more, is in both.
func (q Quote) hasGoodsOf(a Attempt) bool {
	n := shared(q.Goods, a.Goods)
	return n > 0 && 2*n >= max(len(q.Goods), len(a.Goods))
}

// Repeats returns the attempts at this very payment that stand in its way, the
// newest first. Of the quote it reads only Key, Same and Once.
func (j *Journal) Repeats(l Limits, q Quote) ([]Attempt, error) {
	if q.Once {
		l.PaidBlocksFor = 0
	}
	if q.Same == nil {
		return j.Blocking(l, q.Key)
	}
	return j.BlockingFunc(l, func(a Attempt) bool { return a.Key == q.Key || q.Same(a) })
}

// earlier returns the attempts that bear on a quote: the most alike first, and then the newest.
func (j *Journal) earlier(l Limits, q Quote) ([]earlier, error) {
	repeats, err := j.Repeats(l, q)
	if err != nil {
		return nil, err
	}
	var found []earlier
	for _, a := range repeats {
		found = append(found, earlier{Attempt: a, like: same})
	}
	recent, err := j.BlockingFunc(Limits{PaidBlocksFor: Day}, func(a Attempt) bool {
		_, listed := find(repeats, a.ID)
		return !listed
	})
	for _, a := range recent {
		switch {
		case q.costsAbout(a), q.hasGoodsOf(a):
			found = append(found, earlier{Attempt: a, like: similar})
		case shared(q.Payees, a.Payees) > 0:
			found = append(found, earlier{Attempt: a, like: samePayee})
		case a.State.Open():
			found = append(found, earlier{Attempt: a, like: unrelated})
		}
	}
	slices.SortStableFunc(found, func(a, b earlier) int { return cmp.Compare(b.like, a.like) })
	return found, err
}

// duplicate is the refusal of a payment that an attempt has made, or may have.
func (j *Journal) duplicate(a Attempt) error {
	if a.State == Paid {
		return server.Errorf(Duplicate, "This has been paid already, by attempt %s. If the service shows otherwise, the person can correct that.", a.ID).
			Then(j.pack.Command("attempts"))
	}
	return server.Errorf(Duplicate, "Attempt %s at this payment is %s, so money may have moved or may yet. "+
		"No other is made until the service's records, or the person, settle it.", a.ID, a.State).Then(j.pack.Command("attempts"))
}

// needingPerson returns an attempt that keeps a payment from going with nobody
// asked: any open one or, unless it is forced, a paid one that is much like it.
func needingPerson(before []earlier, force bool) (earlier, bool) {
	i := slices.IndexFunc(before, func(e earlier) bool { return e.State.Open() })
	if i < 0 && !force {
		i = slices.IndexFunc(before, func(e earlier) bool { return e.like >= similar })
	}
	if i < 0 {
		return earlier{}, false
	}
	return before[i], true
}

// unaskedRepeat is the refusal of a payment that needs the person, in a client that cannot ask.
func (p Payment) unaskedRepeat(j *Journal, e earlier) error {
	sum := e.Amount.StringFixed(2) + " " + e.Currency
	if e.State.Open() {
		return server.Errorf(Duplicate, "Nothing was sent: attempt %s, for %s, is %s, so money may have moved or may yet. This client cannot ask the person, "+
			"so nothing is paid until the service's records, or the person, settle it.", e.ID, sum, e.State).Then(j.WaysOut(e.Attempt)...)
	}
	refusal := server.Errorf(Duplicate, "Nothing was sent: attempt %s paid %s for much the same at %s, and this client cannot ask the person.",
		e.ID, sum, e.Sent.Format(time.RFC3339))
	if p.Unasked {
		return refusal.Then("Tell the person. Only if they want to pay again, call again with force=true.")
	}
	return refusal.Then(p.Asker.Remedy()...)
}

// WaysOut returns the commands with which the person settles an open attempt.
func (j *Journal) WaysOut(a Attempt) []string {
	return []string{j.pack.Command("attempts", a.ID, string(Paid)), j.pack.Command("attempts", a.ID, string(Failed))}
}

// refDespiteWaiting lists the attempts that awaited a code when a payment like them was agreed to.
const refDespiteWaiting = "despite_held"

// despite returns the quote with those attempts among its refs.
func (q Quote) despite(before []earlier) Quote {
	var ids []string
	for _, e := range before {
		if e.State == Held && e.like >= similar {
			ids = append(ids, e.ID)
		}
	}
	if len(ids) > 0 {
		refs := map[string]string{refDespiteWaiting: strings.Join(ids, " ")}
		maps.Copy(refs, q.Refs)
		q.Refs = refs
	}
	return q
}

// Overtaking returns the attempts like the waiting one that have moved money since it
// was agreed to, or may have, however long ago. Releasing it would then pay a second time.
func (j *Journal) Overtaking(waiting Attempt) ([]Attempt, error) {
	despite := func(a, other Attempt) bool {
		return slices.Contains(strings.Fields(a.Refs[refDespiteWaiting]), other.ID)
	}
	named := containing(append(strings.Fields(waiting.Refs[refDespiteWaiting]), waiting.ID)...)
	return j.blocking(named, func(a Attempt) bool {
		return a.State != Held && (despite(a, waiting) || despite(waiting, a))
	})
}
