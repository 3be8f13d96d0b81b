package contracts

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact"
)

// Outcome says how a call of a variant ended. Unlike [Envelope.Outcome], it does
// not guess at an error where the contract says how such an answer is read.
func (c *Contract) Outcome(v *Variant, e *har.Exchange) string {
	env := v.Envelope()
	// One that does not count its samples was accepted with errors under HTTP 200 as answers.
	takenAsAnswer := v.Samples == 0 && v.Answer.Field("error") != nil
	if env == nil && (c.Result != nil || v.Returns == ReturnsBytes || takenAsAnswer) {
		env = &Envelope{}
	}
	outcome := env.Outcome(e, v.IsGraphQL())
	if env == nil && outcome == fixtures.OK && c.Effect == Read && v.answersLoggedOut(e) {
		return fixtures.Expired
	}
	return outcome
}

// maxErrorSize is the size of the longest answer that is taken for an error by its looks.
const maxErrorSize = 16 << 10

var (
	// successFlags name the members that say whether a call worked.
	successFlags = strings.Fields("success ok succeeded successful issuccess isok")
	// verdictNames name those that say so in a word, and failureWords are the words.
	verdictNames = strings.Fields("status result stat outcome")
	failureWords = strings.Fields("error err fail failure")
	// aboutErrors end the names of what else an error has.
	aboutErrors = strings.Fields(`error errors code status stat result outcome success ok message messages msg description text detail details
		reason title type id jsonrpc version time timestamp path uri url meta trace stack no errno`)
)

// looksLikeError reports whether an answer under HTTP 2xx says that the call failed:
// by success: false, or by an error with nothing else of substance beside it.
func looksLikeError(doc jsontext.Value) bool {
	if len(doc) > maxErrorSize || doc.Kind() != '{' {
		return false
	}
	failed, substance := false, false
	for name, v := range fixtures.Members(doc) {
		flag := slices.Contains(successFlags, strings.ReplaceAll(strings.ToLower(name), "_", ""))
		if flag && (v.Kind() == 't' || v.Kind() == 'f') {
			return v.Kind() == 'f'
		}
		if isSet(v) {
			failed = failed || saysFailed(strings.ToLower(name), v)
			substance = substance || !isAboutError(name, v)
		}
	}
	return failed && !substance
}

// saysFailed judges a member that is set.
func saysFailed(name string, v jsontext.Value) bool {
	switch name = strings.ReplaceAll(name, "_", ""); {
	case slices.Contains(verdictNames, name):
		return slices.Contains(failureWords, strings.ToLower(fixtures.Text(v)))
	case name != "error" && name != "err" && name != "errorcode" && name != "errcode":
		return false
	case v.Kind() == '{': // some services always send one, with the code 0
		code := fixtures.Path{{Name: "code"}}.First(v)
		return code == nil || isSet(code)
	}
	return !slices.Contains([]string{"ok", "none", "success", "no_error", "200"}, strings.ToLower(fixtures.Text(v)))
}

func isAboutError(name string, v jsontext.Value) bool {
	words := redact.Words(name)
	if len(words) == 0 || strings.EqualFold(name, "result") && v.Kind() != '"' {
		return false
	}
	return strings.HasPrefix(words[0], "err") || slices.Contains(aboutErrors, words[len(words)-1])
}
