package browser

import (
	"context"
	"errors"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"github.com/kalka-mcp/kalka/capture/browser/internal/devtools"
)

const blankPage = "about:blank"

// openTarget opens a tab and a session with it.
func openTarget(ctx context.Context, conn *devtools.Conn, params target.CreateTargetParams) (target.ID, devtools.Session, error) {
	// Giving up halfway would leave a tab whose id nobody knows.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	created, err := devtools.Call(ctx, conn.Browser(), target.CreateTarget, params)
	if err != nil {
		return "", devtools.Session{}, err
	}
	attached, err := devtools.Call(ctx, conn.Browser(), target.AttachToTarget,
		target.AttachToTargetParams{TargetID: created.TargetID, Flatten: new(true)})
	if err != nil {
		closeTarget(ctx, conn, created.TargetID)
		return "", devtools.Session{}, err
	}
	return created.TargetID, conn.Session(attached.SessionID), nil
}

// closeTarget closes a tab or a worker, unless it has gone already.
func closeTarget(ctx context.Context, conn *devtools.Conn, id target.ID) {
	ctx, cancel := tidyUp(ctx)
	defer cancel()
	_ = devtools.Do(ctx, conn.Browser(), target.CloseTarget, target.CloseTargetParams{TargetID: id})
}

// openHidden opens a blank tab that the person does not see, and that ends with
// the connection. A browser that cannot do that opens one in the background.
func openHidden(ctx context.Context, conn *devtools.Conn, in cdp.BrowserContextID) (target.ID, devtools.Session, error) {
	params := target.CreateTargetParams{URL: blankPage, BrowserContextID: in, Background: new(true), Hidden: new(true)}
	id, session, err := openTarget(ctx, conn, params)
	if _, refused := errors.AsType[*cdproto.Error](err); refused {
		params.Hidden = nil
		return openTarget(ctx, conn, params)
	}
	return id, session, err
}
