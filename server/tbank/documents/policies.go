package documents

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/profileapi"
)

type wirePolicy struct {
	Type, PolicyNumber, Status, FromDate, ToDate, Bounty scalar
}

// A scalar is a string or a number, as text. Anything else does not decode, and so is drift.
type scalar server.Text

func (s *scalar) UnmarshalJSON(data []byte) error {
	switch v := upstream.Raw(data); v.Kind() {
	case '"', '0':
		*s = scalar(fixtures.Text(v))
	case 'n':
	default:
		return errors.New("not a string or a number")
	}
	return nil
}

type policy struct {
	Type    server.Text `json:"type"`
	Number  server.Text `json:"number"`
	Status  server.Text `json:"status,omitzero"`
	From    server.Text `json:"from,omitzero"`
	To      server.Text `json:"to,omitzero"`
	Premium server.Text `json:"premium,omitzero"`
}

type policyList struct {
	Policies []policy `json:"policies"`
}

func (t tools) policies(ctx context.Context, _ struct{}) (policyList, error) {
	answer, err := profileapi.New(t.Upstream).InsurancePolicies(ctx)
	if err != nil {
		return policyList{}, err
	}
	rows, ok := policiesIn(answer)
	var out policyList
	for _, row := range rows {
		p := policy{server.Text(row.Type), server.Text(row.PolicyNumber), server.Text(row.Status), day(row.FromDate), day(row.ToDate), server.Text(row.Bounty)}
		ok = ok && p.Type+p.Number != ""
		out.Policies = append(out.Policies, p)
	}
	if !ok {
		e := server.Errorf(upstream.ContractDrift, "The insurer's answer has none of the known shapes, so it does not show that there are no policies.")
		e.Details = server.NewExcerpt(answer, 5000)
		return policyList{}, e
	}
	return out, nil
}

// policiesIn reads any of the reported shapes: a list, an object that holds one,
// or a single policy, with keys in either case.
func policiesIn(answer upstream.Raw) (rows []wirePolicy, ok bool) {
	lax := json.MatchCaseInsensitiveNames(true)
	if answer.Kind() == '[' {
		err := json.Unmarshal(answer, &rows, lax)
		return rows, err == nil
	}
	var object struct {
		Policies *[]wirePolicy
		wirePolicy
	}
	if json.Unmarshal(answer, &object, lax) != nil {
		return nil, false
	}
	if object.Policies != nil {
		return *object.Policies, true
	}
	return []wirePolicy{object.wirePolicy}, true
}

func day(date scalar) server.Text {
	text := server.Text(date)
	return text[:min(len(text), len("2006-01-02"))]
}
