package autostart

import (
	"fmt"
	"html"
	"path/filepath"
	"strings"

	"sezwho/internal/model"
)

const written = "Written by sezwho serve install. To remove it: sezwho serve uninstall"

func (s Service) unit() (string, error) {
	if strings.ContainsAny(s.Program, `"'\*?[`) {
		return "", model.Misuse("systemd starts no program whose path has a quote, a backslash or a wildcard: move " + s.Program)
	}
	// Every setting expands %. Only a command's arguments expand $, and only those and Environment take quotes.
	bare := strings.NewReplacer("%", "%%").Replace
	quoted := func(text string) string {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(bare(text)) + `"`
	}
	words := []string{quoted(s.Program)}
	for _, arg := range s.arguments()[1:] {
		words = append(words, quoted(strings.ReplaceAll(arg, "$", "$$")))
	}
	command := strings.Join(words, " ")
	var environment strings.Builder
	for _, variable := range s.variables() {
		fmt.Fprintf(&environment, "Environment=%s\n", quoted(variable))
	}
	if s.EnvFile != "" {
		if strings.ContainsAny(s.EnvFile, `\*?[`) || strings.HasSuffix(s.EnvFile, " ") {
			return "", model.Misuse("systemd would read " + s.EnvFile + " as a pattern: rename it")
		}
		fmt.Fprintf(&environment, "EnvironmentFile=%s\n", bare(s.EnvFile))
	}
	return fmt.Sprintf(`# %s
[Unit]
Description=sezwho serve for %s
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart=%s
WorkingDirectory=%s/
%sRestart=on-failure
RestartSec=%d
# Only serve is told to stop, so that it can end its runs and keep their work.
KillMode=mixed
TimeoutStopSec=%d
# An agent that runs out of memory must not take serve with it.
OOMPolicy=continue

[Install]
WantedBy=default.target
`, written, filepath.Base(s.State), command, bare(s.Root), environment.String(), restartAfter, stopWithin), nil
}

func (s Service) plist() string {
	args := s.arguments()
	if s.EnvFile != "" {
		// launchd reads no file of variables itself.
		args = append([]string{"/bin/sh", "-c", `set -a && . "$0" && exec "$@"`, s.EnvFile}, args...)
	}
	text := func(value string) string { return "<string>" + html.EscapeString(value) + "</string>" }
	var arguments, environment string
	for _, arg := range args {
		arguments += "\n\t\t" + text(arg)
	}
	for _, variable := range s.variables() {
		name, value, _ := strings.Cut(variable, "=")
		environment += "\n\t\t<key>" + name + "</key>" + text(value)
	}
	return fmt.Sprintf(`<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- %s -->
<plist version="1.0">
<dict>
	<key>Label</key>%s
	<key>ProgramArguments</key>
	<array>%s
	</array>
	<key>EnvironmentVariables</key>
	<dict>%s
	</dict>
	<key>WorkingDirectory</key>%s
	<key>StandardOutPath</key>%s
	<key>StandardErrorPath</key>%[6]s
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>ThrottleInterval</key><integer>%d</integer>
	<key>ExitTimeOut</key><integer>%d</integer>
</dict>
</plist>
`, written, text(s.Name()), arguments, environment, text(s.Root), text(s.logFile()), restartAfter, stopWithin)
}
