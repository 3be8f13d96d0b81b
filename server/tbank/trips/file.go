package trips

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/trainapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/tripapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

type fileArgs struct {
	orderArgs
	bank.SaveArgs
}

type fileList struct {
	Files []bank.Saved `json:"files"`
}

type pdf struct {
	name string
	data []byte
}

func (t tools) file(ctx context.Context, a fileArgs) (out fileList, err error) {
	to, err := t.Destination(a.SaveArgs)
	if err != nil {
		return out, err
	}
	files, err := t.fetch(ctx, a.OrderID)
	if err != nil {
		return out, err
	}
	if len(files) > 1 && a.SaveTo != "" && !os.IsPathSeparator(a.SaveTo[len(a.SaveTo)-1]) {
		return out, travel.Invalid("Nothing was saved: the order has %d documents, and save_to names one file. Leave it out, or end it in a slash for a folder.", len(files))
	}
	for _, f := range files {
		if !bytes.HasPrefix(f.data, []byte("%PDF")) {
			return out, server.Errorf(upstream.ServiceError, "Nothing was saved: the bank sent something that is not a PDF. The tickets may not be issued yet.")
		}
	}
	for _, f := range files {
		saved, err := to.Save(f.name, f.data)
		if err != nil {
			e := server.AsError(err)
			if e.Details = out; out.Files != nil {
				e = e.Then("That is of one document: those in the details were saved before it.")
			}
			return out, e
		}
		out.Files = append(out.Files, saved)
	}
	return out, nil
}

// fetch tries both kinds for an order that is not in the feed, since their ids look alike.
// The feed only says which kind it is, so a fault in it does not keep a traveller from a ticket.
func (t tools) fetch(ctx context.Context, id upstream.ID) ([]pdf, error) {
	row, _ := t.row(ctx, id)
	if row.Kind != "" && row.Kind != flightKind && row.Kind != railKind {
		return nil, travel.Invalid("Only a rail or a flight order has a ticket file.")
	}
	var flightErr error
	if row.Kind != railKind {
		var documents tripapi.FlightDocumentsResult
		if documents, flightErr = t.documents(ctx, id); flightErr == nil && len(documents) > 0 {
			return t.flightFiles(ctx, id, documents)
		}
		if row.Kind == flightKind {
			return nil, cmp.Or(flightErr, error(server.Errorf(travel.NotFound, "The flight has no documents yet.")))
		}
	}
	answer, err := travel.OnRail(ctx, t.rail, func(ctx context.Context, session string) (upstream.Response, error) {
		return trainapi.New(t.Upstream).TrainTicketFile(ctx, trainapi.TrainTicketFileArgs{TravelSession: session, OrderID: id})
	})
	if err != nil && flightErr != nil {
		err = server.AsError(err).Then("The order was not found in the feed, and reading it as a flight failed too: " + server.AsError(flightErr).Message)
	}
	return []pdf{{"train-" + string(id) + ".pdf", answer.Body}}, err
}

func (t tools) flightFiles(ctx context.Context, id upstream.ID, documents tripapi.FlightDocumentsResult) ([]pdf, error) {
	var files []pdf
	taken := map[string]bool{}
	for i, d := range documents {
		answer, err := bank.Do(ctx, t.Session, bank.Bearer, func(ctx context.Context) (upstream.Response, error) {
			return tripapi.New(t.Upstream).FlightDocument(ctx, tripapi.FlightDocumentArgs{DocumentID: d.ID, OrderID: id})
		})
		if err != nil {
			return nil, err
		}
		server.Progress(ctx, i+1, len(documents), "Getting the documents")
		// The order's id keeps apart two trips of one passenger.
		stem := fmt.Sprintf("%s-%.8s", strings.TrimSuffix(bank.FileName(d.Name.Or("flight")), ".pdf"), id)
		name := stem
		for n := 2; taken[strings.ToLower(name)]; n++ {
			name = fmt.Sprintf("%s-%d", stem, n)
		}
		taken[strings.ToLower(name)] = true
		files = append(files, pdf{name + ".pdf", answer.Body})
	}
	return files, nil
}
