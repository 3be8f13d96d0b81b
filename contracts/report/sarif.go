package report

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/url"
	"os"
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
	// Automation keeps the alerts of one pack from being closed by another's report.
	Automation struct {
		ID string `json:"id"`
	} `json:"automationDetails"`
	Invocations []sarifInvocation `json:"invocations"`
	Results     []sarifResult     `json:"results"`
	Properties  struct {
		// Ignored are no results, since GitHub opens an alert even for a suppressed one.
		Ignored []sarifResult `json:"ignored"`
	} `json:"properties"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifRule struct {
	ID      contracts.Rule `json:"id"`
	Name    string         `json:"name"`
	HelpURI string         `json:"helpUri"`
	Short   sarifText      `json:"shortDescription"`
	Full    sarifText      `json:"fullDescription"`
	Help    sarifText      `json:"help"`
	Default struct {
		Level level `json:"level"`
	} `json:"defaultConfiguration"`
	Properties struct {
		Tags     []string `json:"tags"`
		Severity string   `json:"problem.severity"`
	} `json:"properties"`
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

const (
	projectURL = "https://github.com/kalka-mcp/kalka"
	// maxSARIFResults is the most that GitHub takes. It refuses a longer file whole.
	maxSARIFResults = 25000
)

var problemSeverity = map[level]string{levelError: "error", levelWarning: "warning", levelNote: "recommendation"}

// writeSARIF writes SARIF 2.1.0. Every result has a place, since GitHub refuses one without.
func writeSARIF(w io.Writer, r *pack.Report, o Options) error {
	run := sarifRun{Invocations: []sarifInvocation{{Successful: Judge(r, o) != NothingChecked, Verdict: summary(r, o)}}}
	driver := &run.Tool.Driver
	driver.Name, driver.URI, driver.Rules = "kalka", projectURL, sarifRules()
	folder, inside := inRepository(r.Pack.Ref())
	if !inside || r.Pack.Builtin() {
		folder = packName(r)
	}
	run.Automation.ID = "kalka/" + inert(folder) + "/"
	for _, e := range entries(r, o) {
		result := sarifResult{
			Rule: e.Rule, Level: e.level, Message: sarifText{sarifMessage.Replace(e.message())},
			RuleIndex:    slices.IndexFunc(driver.Rules, func(rule sarifRule) bool { return rule.ID == e.Rule }),
			Locations:    [1]sarifLocation{locationOf(r, e)},
			Fingerprints: fingerprintsOf(r, e),
		}
		if e.Ignored == "" {
			run.Results = append(run.Results, result)
			continue
		}
		result.Suppressions = []sarifSuppression{{Kind: "external", Justification: e.Ignored}}
		run.Properties.Ignored = append(run.Properties.Ignored, result)
	}
	if excess := len(run.Results) - maxSARIFResults; excess > 0 {
		order := []level{levelError, levelWarning, levelNote}
		slices.SortStableFunc(run.Results, func(a, b sarifResult) int { return slices.Index(order, a.Level) - slices.Index(order, b.Level) })
		run.Results = run.Results[:maxSARIFResults]
		run.Invocations[0].Verdict += fmt.Sprintf(" (%s left out: see --format json)", Count(excess, "result"))
	}
	return JSON(w, sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}})
}

// fingerprintsOf names a finding, which stays the same while its line and the counts in its
// message change. GitHub reads only primaryLocationLineHash. Left to work that out from the
// line, it would take all the findings on one line for one alert.
func fingerprintsOf(r *pack.Report, e entry) map[string]string {
	identity := sha256.Sum256(fmt.Appendf(nil, "%q", []string{packName(r), e.Operation, e.Route, e.Key(), e.Used}))
	return map[string]string{
		"kalkaFinding/v1":         fmt.Sprintf("%x", identity[:16]),
		"primaryLocationLineHash": fmt.Sprintf("%x:1", identity[:8]),
	}
}

// locationOf places an entry in its file. If the repository has no such file, as for a
// built-in pack, the place is the workflow that runs the check.
func locationOf(r *pack.Report, e entry) (at sarifLocation) {
	uri, line := fileURI(e.File), max(1, e.Line)
	_, inside := inRepository(e.File)
	_, err := os.Stat(e.File)
	isThere := inside && err == nil && !r.Pack.Builtin()
	if workflow := runningWorkflow(); workflow != "" && !isThere {
		uri, line = (&url.URL{Path: workflow}).String(), 1
	}
	at.Physical.Artifact.URI, at.Physical.Region.Line = uri, line
	return at
}

// runningWorkflow returns the path in the repository of the GitHub workflow that runs kalka, or "".
func runningWorkflow() string {
	const folder = ".github/workflows/"
	_, rest, ok := strings.Cut(os.Getenv("GITHUB_WORKFLOW_REF"), "/"+folder) // OWNER/REPO/PATH@REF
	if !ok {
		return ""
	}
	name, _, _ := strings.Cut(rest, "@")
	return folder + name
}

func sarifRules() []sarifRule {
	var rules []sarifRule
	add := func(id contracts.Rule, l level, purpose, more string) {
		full := sarifText{purpose + " " + more}
		rule := sarifRule{ID: id, Name: string(id), HelpURI: projectURL + "/blob/main/docs/rules.md", Short: sarifText{purpose}, Full: full, Help: full}
		rule.Properties.Tags, rule.Properties.Severity = []string{"api-drift"}, problemSeverity[l]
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
