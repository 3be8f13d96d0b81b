package documents

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/profileapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

type wirePolicy struct {
	Type, PolicyNumber, Status, FromDate, ToDate, Bounty upstream.Optional[upstream.Raw]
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
		p := policy{bank.Scalar(row.Type), bank.Scalar(row.PolicyNumber), bank.Scalar(row.Status), day(row.FromDate), day(row.ToDate), bank.Scalar(row.Bounty)}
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

func day(date upstream.Optional[upstream.Raw]) server.Text {
	text := bank.Scalar(date)
	return text[:min(len(text), len("2006-01-02"))]
}
