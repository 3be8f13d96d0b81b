package remit

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/payeeapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// ProviderNotFound is the code of a search that ended without its provider.
const ProviderNotFound = "PROVIDER_NOT_FOUND"

// groupIDs gives the filter for each group that is listed under another name.
var groupIDs = map[string]string{"ЖКХ": "Коммунальные платежи", "Интернет, ТВ и телефония": "Интернет ТВ и телефония"}

// GroupID returns the text by which the bank filters a listed group.
func GroupID(name string) string { return cmp.Or(groupIDs[name], name) }

// A Page is up to a hundred providers.
type Page struct {
	Providers    []Provider
	Pages, Total int
}

// ReadPage returns a page, from 1, of one group or, if that is "", of all.
func ReadPage(ctx context.Context, s *bank.Session, group string, number int) (Page, error) {
	got, err := payeeapi.New(s.Upstream).BillProvidersPage(ctx, payeeapi.BillProvidersPageArgs{Page: int64(number), Group: bank.Given(GroupID(group))})
	if err != nil {
		return Page{}, err
	}
	providers, err := ProvidersIn(got.Providers)
	return Page{providers, int(got.Pages.Or(0)), int(got.Total.Or(0))}, err
}

// walked holds, for a minute, each provider that took a walk through the pages to find.
var walked sync.Map

type walkKey struct {
	session *bank.Session
	id      upstream.ID
}

// Find returns a provider by its id. If the bank does not give it so, Find looks
// through so many pages of the group. Drift is not a miss, and ends the search.
func Find(ctx context.Context, s *bank.Session, id upstream.ID, group string, pages int) (Provider, error) {
	wanted := func(p Provider) bool { return p.ID == id }
	got, err := payeeapi.New(s.Upstream).BillProvider(ctx, payeeapi.BillProviderArgs{ProviderID: id})
	if err == nil {
		providers, err := ProvidersIn(got.Providers)
		if i := slices.IndexFunc(providers, wanted); i >= 0 {
			return providers[i], err
		}
	} else if e, ok := errors.AsType[*upstream.Error](err); !ok || e.Code != upstream.ServiceError && e.Code != upstream.Unreachable {
		return Provider{}, err
	}
	key := walkKey{s, id}
	if cached, ok := walked.Load(key); ok {
		if p, ok := cached.(Provider); ok {
			return p, nil
		}
	}
	read := 0
	for read < pages {
		read++
		page, err := ReadPage(ctx, s, group, read)
		if err != nil {
			return Provider{}, err
		}
		if i := slices.IndexFunc(page.Providers, wanted); i >= 0 {
			walked.Store(key, page.Providers[i])
			time.AfterFunc(time.Minute, func() { walked.Delete(key) })
			return page.Providers[i], nil
		}
		if len(page.Providers) == 0 || read == page.Pages {
			break
		}
	}
	return Provider{}, server.Errorf(ProviderNotFound, "The bank did not give that provider by its id, and it is not on the %d pages that were read. "+
		"That does not prove that there is none: name its group, from payment_providers.", read)
}
