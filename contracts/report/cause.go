package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A group is findings of one rule and severity that a report says once.
type group struct {
	findings contracts.Findings
	// cause words the one change behind them all. Without one, they share an operation.
	cause string
}

// A change is a finding about a field, with the place that the field went to, if that is known.
type change struct {
	finding  contracts.Finding
	from, to fixtures.Path
}

// A cause is a kind of change that explains many findings at once.
type cause struct {
	// key is equal for changes that have this cause in common, and "" for one that it does not explain.
	key func(change) string
	// findings and operations are the least of each that are worth saying once.
	findings, operations int
	say                  func(key string, n int) string
}

// causes are tried in order, and a finding goes to the first that takes it.
var causes = []cause{
	{key: newStyle, findings: 3, operations: 1, say: func(key string, n int) string {
		return fmt.Sprintf("%d names went to %s", n, key)
	}},
	{key: newParent, findings: 3, operations: 1, say: func(key string, n int) string {
		return fmt.Sprintf("%d fields moved %s", n, key)
	}},
	{key: sameMove, findings: 2, operations: 2, say: func(key string, n int) string {
		return fmt.Sprintf("%s, in %d places", key, n)
	}},
	{key: sameField, findings: 3, operations: 3, say: func(key string, n int) string {
		return fmt.Sprintf("%s, in %d places", key, n)
	}},
}

// groupsOf groups findings by cause, and the rest by operation and rule. The
// gravest come first, and of those the ones with a cause.
func groupsOf(findings contracts.Findings) []group {
	changes := changesOf(findings)
	var groups []group
	explained := map[fieldKey]bool{} // the new fields that a cause has named
	for _, c := range causes {
		var taken []group
		taken, changes = c.take(changes, explained)
		groups = append(groups, taken...)
	}
	changes = slices.DeleteFunc(changes, func(ch change) bool {
		f := ch.finding
		isNew := f.Rule.Mark() == contracts.MarkAdded
		return isNew && explained[fieldKey{operation: f.Operation, field: f.Field}]
	})
	for _, list := range partition(changes, func(ch change) string {
		f := ch.finding
		if f.Field == "" || f.Ignored != "" {
			return f.String() + f.Route
		}
		return f.Operation + " " + f.Route
	}) {
		groups = append(groups, group{findings: findingsOf(list)})
	}
	order := []contracts.Severity{contracts.Breaking, contracts.Warning, contracts.Info}
	slices.SortStableFunc(groups, func(a, b group) int {
		return slices.Index(order, a.findings[0].Severity) - slices.Index(order, b.findings[0].Severity)
	})
	return groups
}

type fieldKey struct{ operation, field string }

// take returns the groups that the cause explains, and the changes that are left.
func (c cause) take(changes []change, explained map[fieldKey]bool) (groups []group, left []change) {
	taken := map[contracts.Finding]bool{}
	fit := slices.DeleteFunc(slices.Clone(changes), func(ch change) bool { return len(ch.from) == 0 || c.key(ch) == "" })
	for _, list := range partition(fit, c.key) {
		g := group{findings: findingsOf(list), cause: c.say(c.key(list[0]), len(list))}
		if len(list) < c.findings || len(g.operations()) < c.operations {
			continue
		}
		groups = append(groups, g)
		for _, ch := range list {
			taken[ch.finding], explained[fieldKey{ch.finding.Operation, ch.finding.Likely}] = true, true
		}
	}
	return groups, slices.DeleteFunc(changes, func(ch change) bool { return taken[ch.finding] })
}

// partition splits changes by rule, severity and a key, and keeps their order.
func partition(changes []change, key func(change) string) [][]change {
	var lists [][]change
	index := map[[3]string]int{}
	for _, ch := range changes {
		k := [3]string{string(ch.finding.Rule), string(ch.finding.Severity), key(ch)}
		if _, ok := index[k]; !ok {
			index[k] = len(lists)
			lists = append(lists, nil)
		}
		lists[index[k]] = append(lists[index[k]], ch)
	}
	return lists
}

func findingsOf(changes []change) contracts.Findings {
	findings := make(contracts.Findings, len(changes))
	for i, ch := range changes {
		findings[i] = ch.finding
	}
	return findings
}

// changesOf reads the paths of findings. A request's field has no likely new
// place, so it gets the added field that differs from it only in style.
func changesOf(findings contracts.Findings) []change {
	added := map[fieldKey]string{}
	for _, f := range findings {
		if f.Rule == contracts.RequestFieldAdded {
			added[fieldKey{f.Operation, unstyled(f.Field)}] = f.Field
		}
	}
	changes := make([]change, len(findings))
	for i, f := range findings {
		if f.Rule == contracts.RequestFieldChanged && f.Likely == "" {
			f.Likely = added[fieldKey{f.Operation, unstyled(f.Field)}]
		}
		changes[i].finding = f
		if f.Field != "" && f.Ignored == "" {
			changes[i].from, _ = fixtures.ParsePath(f.Field) // a field that is no path has no cause
		}
		if f.Likely != "" {
			changes[i].to, _ = fixtures.ParsePath(f.Likely)
		}
	}
	return changes
}

var wordMarks = strings.NewReplacer("_", "", "-", "")

func unstyled(name string) string { return strings.ToLower(wordMarks.Replace(name)) }

// ends returns the two paths of a move without the steps that both start with.
func (ch change) ends() (from, to fixtures.Path) {
	from, to = ch.from, ch.to
	for len(from) > 1 && len(to) > 1 && from[0] == to[0] {
		from, to = from[1:], to[1:]
	}
	return from, to
}

// newStyle names the style of a name that kept its words.
func newStyle(ch change) string {
	from, to := ch.ends()
	if len(from) != 1 || len(to) != 1 || unstyled(from.Name()) != unstyled(to.Name()) {
		return ""
	}
	name := to.Name()
	switch {
	case name == strings.ToUpper(name):
		return "UPPER_CASE"
	case strings.Contains(name, "-"):
		return "kebab-case"
	case strings.Contains(name, "_"):
		return "snake_case"
	case unicode.IsUpper([]rune(name)[0]):
		return "PascalCase"
	}
	return "camelCase"
}

// newParent words the move of a field that kept its name.
func newParent(ch change) string {
	from, to := ch.ends()
	if len(to) == 0 || from.Name() != to.Name() {
		return ""
	}
	var words []string
	if len(from) > 1 {
		words = append(words, "out of "+from[:len(from)-1].String())
	}
	if len(to) > 1 {
		words = append(words, "into "+to[:len(to)-1].String())
	}
	return strings.Join(words, " and ")
}

func sameMove(ch change) string {
	from, to := ch.ends()
	if len(to) == 0 {
		return ""
	}
	return fmt.Sprintf("%s may now be %s", from, to)
}

// sameField takes a field of one name that went, or changed alike, in several operations.
func sameField(ch change) string {
	f := ch.finding
	if f.Severity == contracts.Info || f.Likely != "" || ch.from.Name() == "" {
		return ""
	}
	got, _, _ := strings.Cut(f.Got, " in ") // the counts differ from place to place
	return ch.from.Name() + " is now " + got
}

// operations returns the operations of the group's findings, sorted.
func (g group) operations() []string {
	names := each(g.findings, func(f contracts.Finding) string { return f.Operation })
	slices.Sort(names)
	return slices.Compact(names)
}
