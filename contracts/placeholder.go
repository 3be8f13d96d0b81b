package contracts

// A Placeholder is one {name} or {name:form} in the text of a template; see [Render].
type Placeholder struct {
	Text string // as it is written, with its braces
	Name string
	Form string // number, string, json or ""
}

// Placeholders returns the placeholders in a text, in order.
func Placeholders(text string) []Placeholder {
	var found []Placeholder
	for _, m := range placeholderPattern.FindAllStringSubmatch(text, -1) {
		if m[1] != "" { // not an escaped brace
			found = append(found, Placeholder{Text: m[0], Name: m[1], Form: m[2]})
		}
	}
	return found
}
