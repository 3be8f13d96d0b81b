package remit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/go-json-experiment/json"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
)

// InvalidFields is the code of an error in a provider's fields.
const InvalidFields = "INVALID_FIELDS"

// A Provider is somebody whom the bank can pay.
type Provider struct {
	ID          upstream.ID `json:"id"`
	Name        server.Text `json:"name"`
	Group       server.Text `json:"group,omitzero"`
	PaymentType server.Text `json:"payment_type,omitzero"`
	Active      *bool       `json:"active,omitzero"`
	// Fields are those of a payment, in the order of the bank's form.
	Fields []Field `json:"fields,omitempty"`
}

// A Field is one thing that a provider asks for.
type Field struct {
	ID       string      `json:"id"`
	Name     server.Text `json:"name,omitzero"`
	Required bool        `json:"required"`
	Pattern  string      `json:"pattern,omitzero"`
	Hint     server.Text `json:"hint,omitzero"`
	Default  string      `json:"default,omitzero"`
	Options  []Option    `json:"options,omitempty"`

	order int
}

// An Option is one value of a field that is a list.
type Option struct {
	Label server.Text `json:"key"`
	Value string      `json:"value"`
}

// ProvidersIn converts the providers of any operation that returns some. Their
// contracts declare one type, which the generator names anew for each.
func ProvidersIn[P any](list upstream.Optional[[]P]) ([]Provider, error) {
	type usage struct {
		Code     string `json:"code"`
		Required bool   `json:"required"`
		Visible  bool   `json:"visible"`
		Order    int    `json:"order"`
	}
	var records []struct {
		Provider
		Fields []struct {
			Field
			Usages []usage `json:"usages"`
		} `json:"fields"`
	}
	encoded, err := json.Marshal(list)
	if err == nil {
		err = json.Unmarshal(encoded, &records)
	}
	var providers []Provider
	for _, r := range records {
		for _, f := range r.Fields {
			if i := slices.IndexFunc(f.Usages, func(u usage) bool { return u.Code == "Pay" && u.Visible }); i >= 0 {
				f.Required, f.order = f.Usages[i].Required, f.Usages[i].Order
				r.Provider.Fields = append(r.Provider.Fields, f.Field)
			}
		}
		slices.SortStableFunc(r.Provider.Fields, func(a, b Field) int { return cmp.Compare(a.order, b.order) })
		providers = append(providers, r.Provider)
	}
	return providers, err
}

// Check returns the values to send: without spaces around them, without empty ones,
// and with the default of each required field that was left out. Its error names
// every field that is at fault, and no value.
func (p Provider) Check(given map[string]string) (map[string]string, error) {
	values, faults := map[string]string{}, []string(nil)
	for _, id := range slices.Sorted(maps.Keys(given)) {
		if value := strings.TrimSpace(given[id]); value != "" {
			if values[id] = value; !slices.ContainsFunc(p.Fields, func(f Field) bool { return f.ID == id }) {
				faults = append(faults, fmt.Sprintf("%q is not one of its fields", redact.Clean(id, 40)))
			}
		}
	}
	for _, f := range p.Fields {
		if values[f.ID] == "" && f.Required && f.Default != "" {
			values[f.ID] = f.Default
		}
		if fault := f.fault(values[f.ID]); fault != "" {
			faults = append(faults, f.ID+" "+fault)
		}
	}
	if len(values) == 0 && faults == nil {
		faults = []string{"no field says what is being paid"}
	}
	if faults != nil {
		e := server.Errorf(InvalidFields, "Nothing was sent to %s: %s.", p.ID, strings.Join(faults, "; "))
		e.Details = p
		return nil, e
	}
	return values, nil
}

// MaxValue is the most characters in a field's value, all of which a dialog shows.
const MaxValue = 300

func (f Field) fault(value string) string {
	switch {
	case value == "" && f.Required:
		return "is required"
	case value == "":
		return ""
	case !Plain(value):
		return fmt.Sprintf("must be one line of at most %d visible characters", MaxValue)
	case len(f.Options) > 0 && !slices.ContainsFunc(f.Options, func(o Option) bool { return o.Value == value }):
		return "must be the value of one of its options"
	case f.Pattern == "":
		return ""
	}
	// The bank's patterns use lookahead, so they need an engine that backtracks.
	pattern, err := regexp2.Compile(`^(?:`+f.Pattern+`)$`, regexp2.ECMAScript)
	if err != nil {
		return "has a pattern that kalka cannot read, so it cannot be checked"
	}
	pattern.MatchTimeout = time.Second
	if matches, err := pattern.MatchString(value); err != nil {
		return "takes too long to check against its pattern"
	} else if !matches {
		return "does not match its pattern"
	}
	return ""
}

// Plain reports whether a dialog would show a value as it is sent, but for the kind of its spaces.
func Plain(value string) bool {
	return !strings.ContainsAny(value, "\r\n") && slices.Equal(strings.Fields(redact.Clean(value, MaxValue)), strings.Fields(value))
}

// Texts reads the fields that a tool was given, which may be strings or numbers, digit for digit.
func Texts(given map[string]upstream.Raw) (map[string]string, error) {
	texts := map[string]string{}
	for id, value := range given {
		if value.Kind() != '"' && value.Kind() != '0' {
			return nil, server.Errorf(upstream.InvalidArgument, "Each of a provider's fields must be a string or a number.")
		}
		texts[id] = fixtures.Text(value)
	}
	return texts, nil
}
