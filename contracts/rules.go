package contracts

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
)

// A Severity says how much a finding matters.
type Severity string

// The severities.
const (
	Breaking Severity = "breaking" // fails verify, and blocks the writes that depend on the operation
	Warning  Severity = "warning"  // may be chance; fails verify --strict
	Info     Severity = "info"
)

// A RuleInfo is one row of the rule table.
type RuleInfo struct {
	ID      Rule
	Purpose string
	// Severity is the highest that the rule gives, and When says when it gives it.
	Severity Severity
	When     string
}

// Rules returns the rule table, from which the help and the docs are made.
func Rules() []RuleInfo {
	const (
		used   = "the field is used"
		writes = "the official client now always sends a write that way"
	)
	return []RuleInfo{
		{FieldRemoved, "A field of the answer is absent in every sample.", Breaking, used},
		{FieldNowOptional, "A field that was always there is absent in some samples.", Breaking, used},
		{FieldNowNullable, "A field that was never null is null.", Breaking, used},
		{FieldTypeChanged, "A field has another JSON type.", Breaking, used},
		{FieldFormatChanged, "A string no longer has its format, such as uuid or decimal.", Breaking, used},
		{ValueUnknown, "A field declared as a closed set has a new member.", Breaking, "always"},
		{RequestFieldAdded, "The official client sends a field that the contract does not.", Breaking, writes},
		{RequestFieldChanged, "The official client drops or retypes a field that the contract sends, or encodes the body differently.", Breaking, writes},
		{RouteMoved, "The operation is seen only under a version or path that no variant covers.", Breaking, "always"},
		{RouteGone, "What used to succeed gives only 404, 405 or 410.", Breaking, "a stale id cannot explain it"},
		{BodyKindChanged, "A success answer is no longer JSON.", Breaking, "no success answer is JSON"},
		{FieldAdded, "The answer has a new field.", Info, "always"},
		{RouteAdded, "The traffic has a route that no contract covers.", Info, "always"},
	}
}
