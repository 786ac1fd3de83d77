// Package browsertest runs a real Chromium for a test.
package browsertest

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/maintest"
)

// Start returns the chromedp context of a tab in a new Chromium, which has an empty profile and ends with the test.
func Start(t testing.TB) context.Context {
	t.Helper()
	return StartFor(t, 3*time.Minute)
}

// StartFor is Start with the time after which the test gives up on the browser.
func StartFor(t testing.TB, limit time.Duration) context.Context {
	t.Helper()
	maintest.Slow(t)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(apptest.Program(t, "chromium")),
		chromedp.NoFirstRun, chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WindowSize(1280, 900),
		// A headless browser's events would be rejected. No page reaches a host by its name, but for this one.
		chromedp.UserAgent("Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"))
	for _, flag := range []string{"disable-background-networking", "disable-component-update", "disable-sync", "disable-quic"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, stopWaiting := context.WithTimeout(context.Background(), limit)
	t.Cleanup(stopWaiting)
	ctx, stopProgram := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stopProgram)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	return ctx
}
