package contracts

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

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

// SessionIsDead reports whether an answer that is not HTTP 401 says all the same
// that the session is missing or has expired. failed says whether it is known to
// be an error; any other must consist of little more than "logged in: false".
func (env *Envelope) SessionIsDead(e *har.Exchange, failed bool) bool {
	const loginTimeout = 440
	body := e.Response.Body
	switch {
	case e.Status == loginTimeout:
		return true
	case e.Status/100 == 3:
		return leadsToLogin(e)
	case e.Status >= http.StatusInternalServerError, len(body.Data) > maxExpiredAnswer:
		return false
	case !failed:
		return saysLoggedOut(body)
	case body.Kind == har.Text:
		return saysExpired(string(body.Data))
	}
	doc := fixtures.Document(body)
	code, message := env.Explain(doc)
	reason := fixtures.Text(fixtures.Path{{Name: "error"}}.First(doc))
	return saysExpired(code) || saysExpired(message) || saysExpired(reason) || saysLoggedOut(body)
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

func saysLoggedOut(body har.Body) bool {
	const mostFields = 4
	fields, out := 0, false
	for name, value := range fixtures.Members(fixtures.Document(body)) {
		fields++
		out = out || value.Kind() == 'f' && slices.Contains(loginFlags, flatten(name))
	}
	return out && fields <= mostFields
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
