package report

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
)

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name  string      `json:"name"`
			URI   string      `json:"informationUri"`
			Rules []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Invocations []sarifInvocation `json:"invocations"`
	Results     []sarifResult     `json:"results"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifRule struct {
	ID      contracts.Rule `json:"id"`
	Short   sarifText      `json:"shortDescription"`
	Full    sarifText      `json:"fullDescription"`
	Help    sarifText      `json:"help"`
	Default struct {
		Level level `json:"level"`
	} `json:"defaultConfiguration"`
}

type sarifInvocation struct {
	// Successful is about the check having been made, not about what it found.
	Successful bool   `json:"executionSuccessful"`
	Verdict    string `json:"exitCodeDescription"`
}

type sarifResult struct {
	Rule         contracts.Rule     `json:"ruleId"`
	RuleIndex    int                `json:"ruleIndex"`
	Level        level              `json:"level"`
	Message      sarifText          `json:"message"`
	Locations    [1]sarifLocation   `json:"locations"`
	Fingerprints map[string]string  `json:"partialFingerprints"`
	Suppressions []sarifSuppression `json:"suppressions"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			Line int `json:"startLine"`
		} `json:"region"`
	} `json:"physicalLocation"`
}

type sarifSuppression struct {
	Kind          string `json:"kind"`
	Justification string `json:"justification"`
}

// In a SARIF message, brackets make a link and braces a placeholder.
var sarifMessage = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

// writeSARIF writes SARIF 2.1.0. Every result has a place, since GitHub refuses one without.
func writeSARIF(w io.Writer, r *pack.Report, o Options) error {
	run := sarifRun{Invocations: []sarifInvocation{{Judge(r, o) != NothingChecked, summary(r, o)}}}
	driver := &run.Tool.Driver
	driver.Name, driver.URI, driver.Rules = "kalka", "https://github.com/kalka-mcp/kalka", sarifRules()
	for _, e := range entries(r, o) {
		// The counts in a message change from run to run, and the finding stays the same.
		identity := sha256.Sum256(fmt.Appendf(nil, "%q", []string{packName(r), e.Operation, e.Route, e.Key(), e.Used}))
		result := sarifResult{
			Rule: e.Rule, Level: e.level, Message: sarifText{sarifMessage.Replace(e.message())},
			RuleIndex:    slices.IndexFunc(driver.Rules, func(rule sarifRule) bool { return rule.ID == e.Rule }),
			Fingerprints: map[string]string{"kalkaFinding/v1": fmt.Sprintf("%x", identity[:16])},
		}
		at := &result.Locations[0].Physical
		at.Artifact.URI, at.Region.Line = fileURI(e.File), max(1, e.Line)
		if e.Ignored != "" {
			result.Suppressions = []sarifSuppression{{"external", e.Ignored}}
		}
		run.Results = append(run.Results, result)
	}
	return JSON(w, sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

func sarifRules() []sarifRule {
	var rules []sarifRule
	add := func(id contracts.Rule, l level, purpose, more string) {
		full := sarifText{purpose + " " + more}
		rule := sarifRule{ID: id, Short: sarifText{purpose}, Full: full, Help: full}
		rule.Default.Level = l
		rules = append(rules, rule)
	}
	for _, r := range contracts.Rules() {
		when := "when " + r.When
		if r.When == "always" {
			when = r.When
		}
		add(r.ID, levelOf(contracts.Finding{Severity: r.Severity}, Options{}), r.Purpose, fmt.Sprintf("Severity: %s, %s.", r.Severity, when))
	}
	add(nothingChecked, levelError, "The traffic shows no operation of the pack.", "Such a check does not pass.")
	add(operationUnseen, levelNote, "The traffic does not show an operation.", "That fails a check with --require-all.")
	add(writeBlocked, levelWarning, "A write is blocked by drift.", "It is not sent until that is mended.")
	add(ignoreExpired, levelWarning, "An ignore in pack.json is past its date.", "Remove it, or give it a new date.")
	return rules
}

func fileURI(file string) string {
	path, inside := inRepository(file)
	if inside {
		return (&url.URL{Path: path}).String()
	}
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(path, "/")}).String()
}
