package page

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html/template"
	"regexp"

	"sezwho/internal/desk"
	"sezwho/internal/site"
)

// Snapshot draws the overview as one document that loads nothing. It is made to be passed on, so it has what a viewer would see.
func Snapshot(ctx context.Context, d *desk.Desk) (string, error) {
	public := *d.Project
	public.Discreet = true
	d = &desk.Desk{Project: &public, Actor: d.Actor}
	p, err := pulseOf(ctx, d, site.Viewer)
	if err != nil {
		return "", err
	}
	o, err := readOverview(ctx, &site.Visit{Desk: d, Role: site.Viewer})
	if err != nil {
		return "", err
	}
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return base64.StdEncoding.EncodeToString(sum[:])
	}
	style, script := asset("page.css"), asset("page.js")
	head := fmt.Sprintf(`<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'sha256-%s'; script-src 'sha256-%s'">`+
		`<link rel="icon" href="data:,"><style>%s</style><script type="module">%s</script>`, hash(style), hash(script), style, script)
	text, err := compose(frame{pulse: p, Title: "Overview", Project: projectName(d), Upkeep: saved, Head: template.HTML(head)}, "overview", o)
	// With no server, the links lead nowhere.
	return regexp.MustCompile(` href="/[^"]*"`).ReplaceAllString(text, ""), err
}
