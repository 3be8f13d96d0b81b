package flights

import (
	"bytes"
	"context"
	"net/url"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/flightapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// NoWebSession is the code of a booking for which the travel site gave no session, or turned its own down.
const NoWebSession = "NO_WEB_SESSION"

const (
	webHost  = "www.tbank.ru"
	loginURL = "https://id.tbank.ru/auth/authorize"
	checkURL = "https://" + webHost + "/api/common/v1/session/link/check_auth/"
)

// newWebSession makes a session of the travel site from the ordinary login, and
// returns its id. It moves no money, and lasts about 11 minutes.
func (t tools) newWebSession(ctx context.Context, agent string) (string, error) {
	id, err := t.linkSession(ctx, agent)
	if err == nil {
		return id, nil
	}
	e := server.AsError(err)
	if e.Code == string(upstream.OutcomeUnknown) { // which is about a step that charges nothing
		e.Code, e.Message = NoWebSession, "The travel site gave no clear answer. Call flight_book again."
	}
	e.Fate, e.Message = upstream.NotSent, "Not sent: the travel site's session could not be made. "+e.Message
	return "", e
}

func (t tools) linkSession(ctx context.Context, agent string) (string, error) {
	client := flightapi.New(t.Upstream)
	link, err := bank.Do(ctx, t.Session, bank.Client, client.FlightLinkToken)
	if err != nil {
		return "", err
	}
	redact.Remember(link.Token)
	if ctx, err = t.WebVisit(ctx, webHost); err != nil {
		return "", err
	}
	answer, err := client.FlightLinkStart(ctx, flightapi.FlightLinkStartArgs{Token: link.Token, Agent: agent})
	if err != nil {
		return "", err
	}
	query, ok := redirectTo(loginURL, answer)
	if !ok {
		return "", server.Errorf(NoWebSession, "The travel site did not lead to the bank's login. The user can buy this flight in the app.")
	}
	answer, err = client.FlightLinkLogin(ctx, flightapi.FlightLinkLoginArgs{Query: query, Agent: agent})
	if e := server.AsError(err); e != nil && (e.Status == 0 || e.Status >= 500) {
		return "", err
	}
	if query, ok = redirectTo(checkURL, answer); !ok || query["code"] == "" {
		return "", t.Reauth("The bank no longer takes the login's cookies.")
	}
	if answer, err = client.FlightLinkFinish(ctx, flightapi.FlightLinkFinishArgs{Query: query, Agent: agent}); err != nil {
		return "", err
	}
	return sessionIn(answer.Body)
}

// redirectTo returns the query of a redirect, if it leads exactly to address. The query holds secrets.
func redirectTo(address string, answer upstream.Response) (map[string]string, bool) {
	to, err := url.Parse(answer.Header.Get("Location"))
	if err != nil || to.User != nil || to.Scheme+"://"+to.Host+to.Path != address {
		return nil, false
	}
	query := map[string]string{}
	for name, values := range to.Query() {
		query[name] = values[0]
	}
	redact.Remember(query["auth_token"], query["code"], query["state"])
	return query, true
}

// sessionIn reads the message that the last page posts to the window around it.
func sessionIn(page []byte) (string, error) {
	var message struct {
		ID    string `json:"sessionId"`
		Level string `json:"accessLevel"`
	}
	_, arguments, _ := bytes.Cut(page, []byte("window.parent.postMessage("))
	err := json.UnmarshalDecode(jsontext.NewDecoder(bytes.NewReader(arguments)), &message)
	redact.Remember(message.ID)
	if err != nil || message.ID == "" || message.Level != bank.ClientLevel {
		return "", server.Errorf(NoWebSession, "The travel site gave no session that may pay. Call refresh_session, and try once more.")
	}
	return message.ID, nil
}
