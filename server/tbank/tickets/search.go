package tickets

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/ticketapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

type searchArgs struct {
	Query  string `json:"query" min:"1" max:"200"`
	Screen string `json:"screen" default:"afisha" enum:"services,afisha,movie_main,concerts_main,spectacle_main,exhibition_main,grocery"`
	Limit  int    `json:"limit" default:"20" max:"100"`
}

type hit struct {
	Type     server.Text `json:"type"`
	EventID  server.Text `json:"event_id,omitzero"`
	ObjectID server.Text `json:"object_id,omitzero"`
	ID       server.Text `json:"id,omitzero"`
	Name     server.Text `json:"name,omitzero"`
	Details  server.Text `json:"details,omitzero"`
}

type hitList struct {
	// Unreadable counts the hits with neither a name nor an id.
	Unreadable int    `json:"unreadable,omitzero"`
	More       string `json:"more,omitzero"`
	Hits       []hit  `json:"hits"`
}

const (
	maxHits    = 100
	maxNesting = 8
)

func (t tools) search(ctx context.Context, a searchArgs) (out hitList, err error) {
	limit := cmp.Or(a.Limit, maxHits)
	answer, err := ticketapi.New(t.Upstream).TicketsSearch(ctx, ticketapi.TicketsSearchArgs{Screen: a.Screen, Text: a.Query, Count: int64(limit)})
	out.add(answer.Hits, 0)
	if len(answer.Hits) >= limit || len(out.Hits) >= limit {
		out.Hits, out.More = out.Hits[:min(limit, len(out.Hits))], "There may be more: narrow the query, or raise the limit."
	}
	if a.Screen == "services" { // which also finds the user's contacts
		for i := range out.Hits {
			for _, text := range []*server.Text{&out.Hits[i].ID, &out.Hits[i].Name, &out.Hits[i].Details} {
				*text = server.Text(redact.Text(string(*text)))
			}
		}
	}
	return out, err
}

// add reads hits of several forms, which may come in blocks of further hits.
func (l *hitList) add(hits []upstream.Raw, depth int) {
	for _, raw := range hits {
		switch h := readHit(raw); {
		case h.Type == "masterWidget" || h.Type == "block_marker":
		case h.Type == "universal_block":
			var inner []upstream.Raw
			if depth == maxNesting || json.Unmarshal(contracts.Argument(raw, "objectSource.objects"), &inner) != nil {
				l.Unreadable++
			}
			l.add(inner, depth+1)
		case cmp.Or(h.Name, h.EventID, h.ObjectID, h.ID) == "":
			l.Unreadable++
		default:
			l.Hits = append(l.Hits, h)
		}
	}
}

var venueTypes = []server.Text{"cinema", "concerthall", "theatre", "museum"}

func readHit(raw upstream.Raw) hit {
	at := func(path string) server.Text { return bank.Scalar(upstream.Some(contracts.Argument(raw, path))) }
	source := func(path string) server.Text { return at("objectSource." + path) }
	h := hit{Type: at("objectType"), EventID: source("eventId"), ObjectID: source("objectId")}
	if h.EventID == "" && h.ObjectID == "" {
		h.EventID, h.ObjectID, h.ID = idsInLink(string(source("link.deeplink")))
	}
	if h.EventID == "" && h.ObjectID == "" {
		if h.ID = cmp.Or(h.ID, source("id"), at("id")); slices.Contains(venueTypes, h.Type) {
			h.ObjectID, h.ID = h.ID, ""
		}
	}
	h.Name = cmp.Or(source("eventName"), source("objectName"), source("name"), source("title.value"))
	var details []string
	for _, path := range []string{"objectName", "dateForShow", "priceForShow", "city", "address", "titleDescription.value"} {
		if text := source(path); text != "" && text != h.Name {
			details = append(details, string(text))
		}
	}
	h.Details = server.Text(strings.Join(details, "; "))
	return h
}

// idsInLink reads a card's deep link, which is the only place where it has an id.
func idsInLink(link string) (event, venue, other server.Text) {
	path, query, _ := strings.Cut(link, "?")
	values, _ := url.ParseQuery(query) // it keeps the pairs that are sound
	_, rest, _ := strings.Cut(path, "/Venue/")
	digits := strings.TrimSuffix(rest, strings.TrimLeft(rest, "0123456789"))
	return server.Text(cmp.Or(values.Get("movieId"), values.Get("eventId"))), server.Text(cmp.Or(values.Get("cinemaId"), digits)), server.Text(values.Get("id"))
}
