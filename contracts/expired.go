package contracts

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/har"
	"github.com/kalka-mcp/kalka/redact"
)

// maxExpiredAnswer is the longest answer that is read for signs of a dead session.
const maxExpiredAnswer = 4 << 10

// Phrases, as their words run together, by which a service says that nobody is logged in.
var (
	expiredPhrases = strings.Fields(`unauthenticated notauthenticated notloggedin notsignedin loginrequired authrequired
		authenticationrequired authenticationfailed credentialswerenotprovided pleaselogin pleasesignin mustbeloggedin
		sessionexpired sessionhasexpired sessiontimedout sessiontimeout invalidsession sessionisinvalid sessionnotfound nosession
		tokenexpired tokenhasexpired tokenisexpired expiredtoken jwtexpired invalidauth invalidaccesstoken
		неавторизован требуетсяавторизация сессияистекла`)
	// expiredCodes count only as the whole of a code or a message.
	expiredCodes = strings.Fields(`401 unauthorized unauthorised invalidtoken notauthed`)
	// otherTokens mark a text about some other token or session than the login's.
	otherTokens = strings.Fields(`csrf xsrf page cursor payment checkout card upload invite reset captcha`)
	loginFlags  = strings.Fields(`authenticated isauthenticated loggedin isloggedin signedin issignedin`)
	loginPaths  = strings.Fields(`login signin logon sso authorize`)
)

// sessionIsDead reports whether an error or a redirect says that the session is missing or has expired.
func sessionIsDead(e *har.Exchange) bool {
	const loginTimeout = 440
	body := e.Response.Body
	switch {
	case e.Status == loginTimeout:
		return true
	case e.Status/100 == 3:
		return leadsToLogin(e)
	case e.Status >= http.StatusInternalServerError, len(body.Data) > maxExpiredAnswer:
		return false
	case body.Kind == har.Text:
		return saysExpired(string(body.Data))
	}
	doc := fixtures.Document(body)
	code, message := (&Envelope{}).Explain(doc)
	reason := fixtures.Text(fixtures.Path{{Name: "error"}}.First(doc))
	return saysExpired(code) || saysExpired(message) || saysExpired(reason) || loginFlag(doc) != ""
}

func flatten(text string) string { return strings.Join(redact.Words(text), "") }

func saysExpired(text string) bool {
	flat := flatten(text)
	has := func(phrase string) bool { return strings.Contains(flat, phrase) }
	if slices.ContainsFunc(otherTokens, has) {
		return false
	}
	return slices.Contains(expiredCodes, flat) || slices.ContainsFunc(expiredPhrases, has)
}

// loginFlag returns the name of an answer's member that says "logged in: false", or "".
func loginFlag(doc jsontext.Value) string {
	for name, value := range fixtures.Members(doc) {
		if value.Kind() == 'f' && slices.Contains(loginFlags, flatten(name)) {
			return name
		}
	}
	return ""
}

// answersLoggedOut reports whether a success says that nobody is logged in, in
// place of something that the variant always answers.
func (v *Variant) answersLoggedOut(e *har.Exchange) bool {
	doc := e.Response.Body.Data
	if e.Response.Body.Kind != har.JSON || len(doc) > maxExpiredAnswer || loginFlag(doc) == "" {
		return false
	}
	return slices.ContainsFunc(v.Answer.Names(), func(name string) bool {
		return v.Answer.Field(name).Absent() == 0 && fixtures.Text(fixtures.Path{{Name: name}}.First(doc)) == ""
	})
}

// leadsToLogin reports whether a redirect goes to a login page, from a URL that is not about logging in or out.
func leadsToLogin(e *har.Exchange) bool {
	isLogin := func(path string) bool {
		return slices.ContainsFunc(strings.Split(path, "/"), func(segment string) bool {
			word, _, _ := strings.Cut(segment, ".")
			return slices.Contains(loginPaths, flatten(word))
		})
	}
	to, err := url.Parse(e.Response.Header.Get("Location"))
	from := flatten(e.URL.Path)
	leaving := strings.Contains(from, "logout") || strings.Contains(from, "signout")
	return err == nil && isLogin(to.Path) && !isLogin(e.URL.Path) && !leaving
}
