package contracts

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
)

// Refusals lists, by operation, the error answers which prove that a write had
// no effect. A service can make a write and then answer with an error, so any
// other error from a listed operation leaves its outcome unknown. An empty list
// says that no answer is known to prove it.
type Refusals map[string][]Refusal

// A Refusal matches the error answers that meet all its conditions.
type Refusal struct {
	Status []int `json:"status,omitempty"`
	// Outcome is one that the envelope gives, such as expired.
	Outcome string `json:"outcome,omitzero"`
	// Field holds one of the codes in Is, compared without case.
	Field fixtures.Path `json:"field,omitzero"`
	Is    []string      `json:"is,omitempty"`
	// Without names fields that the answer must lack, such as a payment's id.
	Without []fixtures.Path `json:"without,omitempty"`
	// Evidence tells a reader how this is known: observed, reported or assumed.
	Evidence string `json:"evidence,omitzero"`
}

// Allow reports whether an error answer to an operation may be taken for a
// refusal. An operation that is not listed is not restricted, unless it moves
// money in a pack that lists others.
func (rs Refusals) Allow(c *Contract, status int, outcome string, doc jsontext.Value) bool {
	listed, ok := rs[c.Operation]
	if !ok {
		return len(rs) == 0 || c.Effect != Money
	}
	return slices.ContainsFunc(listed, func(r Refusal) bool { return r.matches(status, outcome, doc) })
}

func (r Refusal) matches(status int, outcome string, doc jsontext.Value) bool {
	if r.Outcome != "" && r.Outcome != outcome {
		return false
	}
	if slices.ContainsFunc(r.Without, func(p fixtures.Path) bool { return isSet(p.First(doc)) }) {
		return false
	}
	return EnvelopeRule{Status: r.Status, Field: r.Field, Is: r.Is}.matches(status, r.Field.First(doc))
}

// Validate reports a refusal that would match any error, or none.
func (rs Refusals) Validate() error {
	for _, operation := range slices.Sorted(maps.Keys(rs)) {
		for i, r := range rs[operation] {
			if err := r.validate(); err != nil {
				return fmt.Errorf("%s, refusal %d: %w", operation, i+1, err)
			}
		}
	}
	return nil
}

func (r Refusal) validate() error {
	switch {
	case (r.Field == nil) != (len(r.Is) == 0):
		return errors.New(`give both a "field" and the codes that it "is"`)
	case r.Field == nil && len(r.Status) == 0 && r.Outcome == "":
		return errors.New(`give a "field" with its codes, a "status" or an "outcome"`)
	}
	return nil
}
