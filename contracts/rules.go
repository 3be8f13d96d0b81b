package contracts

import (
	"cmp"
	"slices"
	"strings"
)

// A Rule is the stable id of a kind of finding.
type Rule string

// The rules. [Rules] says what each is for.
const (
	FieldRemoved        Rule = "FIELD_REMOVED"
	FieldNowOptional    Rule = "FIELD_NOW_OPTIONAL"
	FieldNowNullable    Rule = "FIELD_NOW_NULLABLE"
	FieldTypeChanged    Rule = "FIELD_TYPE_CHANGED"
	FieldFormatChanged  Rule = "FIELD_FORMAT_CHANGED"
	ValueUnknown        Rule = "VALUE_UNKNOWN"
	RequestFieldAdded   Rule = "REQUEST_FIELD_ADDED"
	RequestFieldChanged Rule = "REQUEST_FIELD_CHANGED"
	RouteMoved          Rule = "ROUTE_MOVED"
	RouteGone           Rule = "ROUTE_GONE"
	BodyKindChanged     Rule = "BODY_KIND_CHANGED"
	FieldAdded          Rule = "FIELD_ADDED"
	RouteAdded          Rule = "ROUTE_ADDED"
	CaseAdded           Rule = "CASE_ADDED"
)

// A Severity says how much a finding matters.
type Severity string

// The severities.
const (
	Breaking Severity = "breaking" // fails verify, and blocks the writes that depend on the operation
	Warning  Severity = "warning"  // may be chance; fails verify --strict
	Info     Severity = "info"
)

// A RuleInfo is what the help and the docs say of a rule.
type RuleInfo struct {
	ID      Rule
	Purpose string
	// Severity is the highest that the rule gives, and When says when it gives it.
	Severity Severity
	When     string
}

// A Part is the part of an operation that a rule is about.
type Part int

// The parts.
const (
	InAnswer  Part = iota // a field of the answer
	InRequest             // a field of the request
	InRoute               // the route, or the kind of body that it gives
)

// A ruleRow is all that kalka knows of a rule, apart from the check that reports it.
type ruleRow struct {
	id       Rule
	purpose  string
	severity Severity
	when     string

	part Part
	// mark is the word beside the field in a drawing of the shape.
	mark string
	// spoils says that the field's value may no longer mean what it did.
	spoils bool
	// ofValue says that the field's shape is as it was, and only a value is new.
	ofValue bool
	// moves says that the operation no longer answers on its route.
	moves bool
	// onlyIfWhole says that a warning casts doubt on a read only if it is about the whole answer.
	onlyIfWhole bool
	// sound reports whether traffic without the finding shows that it is over.
	sound func(ch *Checked, field string) bool
	// edit, if set, says how to change a declared result so that it allows the finding.
	edit string
}

const (
	always      = "always"
	whenUsed    = "the field is used"
	whenWritten = "a write is now always sent that way, and chance does not explain it"
)

// The marks that a drawing styles apart.
const (
	MarkAdded   = "added"
	MarkRemoved = "removed"
)

var ruleTable = []ruleRow{
	{
		id: FieldRemoved, purpose: "A field of the answer is absent in every sample.",
		severity: Breaking, when: whenUsed, mark: MarkRemoved, sound: (*Checked).showsField,
	},
	{
		id: FieldNowOptional, purpose: "A field that was always there is absent in some samples.",
		severity: Breaking, when: whenUsed, mark: "now optional", sound: (*Checked).showsField,
	},
	{
		id: FieldNowNullable, purpose: "A field that was never null is null.",
		severity: Breaking, when: whenUsed, mark: "now null", sound: (*Checked).showsValue,
	},
	{
		id: FieldTypeChanged, purpose: "A field has another JSON type.",
		severity: Breaking, when: whenUsed, mark: "new type", spoils: true, sound: (*Checked).showsValue,
	},
	{
		id: FieldFormatChanged, purpose: "A string no longer has its format, such as uuid or decimal.",
		severity: Breaking, when: whenUsed, mark: "new format", spoils: true, sound: (*Checked).showsValue,
	},
	{
		id: ValueUnknown, purpose: "A field declared as a closed set has a new member.",
		severity: Breaking, when: always, mark: "new value", spoils: true, ofValue: true, sound: (*Checked).showsValue,
		edit: "add the new member to {used} in {file}; to see it, put answer.{field} on the keep list in pack.json",
	},
	{
		id: RequestFieldAdded, purpose: "The official client sends a field that the contract does not.",
		severity: Breaking, when: whenWritten, part: InRequest, mark: MarkAdded, sound: (*Checked).showsRequest,
	},
	{
		id: RequestFieldChanged, purpose: "The official client drops or retypes a field that the contract sends, or encodes the body differently.",
		severity: Breaking, when: whenWritten, part: InRequest, sound: (*Checked).showsRequest,
	},
	{
		id: RouteMoved, purpose: "The operation is seen only under another version, or under another path while its own fails.",
		severity: Breaking, when: always, part: InRoute, moves: true, sound: (*Checked).showsSuccess,
	},
	{
		id: RouteGone, purpose: "What used to succeed gives only 404, 405 or 410, or says that it has no such procedure or field.",
		severity: Breaking, when: "a stale id cannot explain it", part: InRoute, moves: true, sound: (*Checked).showsSuccess,
	},
	{
		id: BodyKindChanged, purpose: "A success answer is no longer JSON.",
		severity: Breaking, when: "no success answer is JSON", part: InRoute, sound: (*Checked).showsValue,
	},
	{
		id: FieldAdded, purpose: "The answer has a new field.",
		severity: Info, when: always, mark: MarkAdded, sound: (*Checked).showsValue,
	},
	{
		id: RouteAdded, purpose: "The traffic has a route that no contract covers.",
		severity: Info, when: always, part: InRoute, sound: (*Checked).showsSuccess,
	},
	{
		id: CaseAdded, purpose: "An object has a new tag, or a new question has a shorter answer.",
		severity: Warning, when: always, mark: "new case", onlyIfWhole: true, sound: func(*Checked, string) bool { return false },
	},
}

// Rules returns the rule table, from which the help and the docs are made.
func Rules() []RuleInfo {
	infos := make([]RuleInfo, len(ruleTable))
	for i, row := range ruleTable {
		infos[i] = RuleInfo{ID: row.id, Purpose: row.purpose, Severity: row.severity, When: row.when}
	}
	return infos
}

// row returns the rule's row, which is empty for a rule that does not exist.
func (r Rule) row() ruleRow {
	i := slices.IndexFunc(ruleTable, func(row ruleRow) bool { return row.id == r })
	if i < 0 {
		return ruleRow{}
	}
	return ruleTable[i]
}

// Part returns the part of an operation that the rule is about.
func (r Rule) Part() Part { return r.row().part }

// Mark returns the word that stands beside the field in a drawing: "removed", "new type".
func (r Rule) Mark() string { return cmp.Or(r.row().mark, "changed") }

// Spoils reports whether the field's value may no longer mean what it did.
func (r Rule) Spoils() bool { return r.row().spoils }

// Reshapes reports whether the rule is about the shape of the answer, and not
// about the request or a mere value.
func (r Rule) Reshapes() bool { return r.Part() != InRequest && !r.row().ofValue }

// Moves reports whether the operation no longer answers on its route.
func (r Rule) Moves() bool { return r.row().moves }

// Edit says how to change a declared result so that it allows the finding, where
// the rule has advice of its own. It is "" otherwise.
func (f Finding) Edit() string {
	return strings.NewReplacer("{used}", f.Used, "{file}", f.File, "{field}", f.Field).Replace(f.Rule.row().edit)
}
