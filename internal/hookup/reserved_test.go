package hookup

import (
	"strings"
	"testing"
)

func reservedLines() map[string][]string {
	return map[string][]string{
		"cancel": {
			`sezwho cancel k3f9`, `/usr/local/bin/sezwho cancel x`, `"$HOME/go/bin/sezwho" cancel x`, `~/bin/sezwho cancel x`,
			`'sez'"who" can\cel x`, `\sezwho cancel`, "sezwho \\\n cancel x", `sezwho -C /tmp --json cancel x`, `sezwho -C "$D" cancel x`,
			`sezwho --directory=a -Cb cancel`, `sezwho --reason list cancel x`, `A=1 sezwho cancel x`, `env -u A B=1 sezwho cancel`,
			`sudo -u me -E sezwho cancel`, `command sezwho cancel`, `exec sezwho cancel`, `nohup sezwho cancel &`, `time sezwho cancel`,
			`timeout -k 1 5s nice -n 3 sezwho cancel`, `echo x | xargs -n 1 sezwho cancel`, `xargs -I{} sh -c 'sezwho cancel {}'`,
			`sh -c 'sezwho cancel x'`, `bash -o pipefail -lc "cd a && sezwho cancel $ID"`, `eval "sezwho cancel" x`, `env -S 'sezwho cancel'`,
			`true && (cd x; sezwho cancel y) | cat`, `echo "$(sezwho cancel x)"`, "echo `sezwho cancel x`", `cat <(sezwho cancel x)`,
			"bash <<'E'\nsezwho cancel x\nE", "cat <<E | sh\nsezwho cancel x\nE", `sh <<< 'sezwho cancel x'`, `echo sezwho cancel x | bash`,
			"cat <<E\n$(sezwho cancel x)\nE", `S=sezwho; $S cancel x`, `export S="sezwho --json" V=cancel; $S "$V"`,
			`S=$(command -v sezwho); "$S" cancel`, `$(which sezwho) cancel`, `${S:-sezwho} cancel`, `C='sezwho cancel x'; eval "$C"`,
			`go run ./cmd/sezwho cancel x`, `go run -tags a example.com/sezwho@latest cancel`, `go run cmd/sezwho/main.go cancel`,
			`for i in a b; do sezwho cancel $i; done`, `find . -exec sezwho cancel {} \;`, `sezwho cancel x --reason --help`,
			`sezwho cancel -- --help`, `sezwho cancel --help --help=false x`, `sezwho cancel --help; sezwho cancel x`,
			"sezwho cancel x\nif then (", strings.Repeat("true\n", 100_000) + "sezwho cancel x",
		},
		"accept": {`sezwho accept x`}, "resume": {`sezwho resume`}, "hook": {`echo '{}' | sezwho hook claude`}, "queue": {`sezwho queue x`}, "import": {`sezwho import csv x`},
		"forget": {`sezwho forget x`}, "settle": {`sezwho settle x`}, "answer": {`sezwho answer x y`}, "split": {`sezwho split x`},
		"join": {`sezwho join x y`}, "reclassify": {`sezwho reclassify x rule`},
		"reject": {`sezwho reject x`}, "audit --import": {`sezwho audit --import`, `sezwho audit a.jsonl --json --import=true`, `sezwho --import audit`},
		"hooks uninstall": {`sezwho hooks uninstall`, `sezwho hooks --json uninstall claude`}, "coverage drop": {`sezwho coverage drop x`},
		"edit": {`sezwho edit x --check true`, `sezwho edit x "Do less"`}, "hold": {`sezwho hold x`}, "apply": {`sezwho apply plan.yaml`},
		Unreadable: {
			`sezwho "$X"`, `sezwho $(cat verb) x`, `sezwho hooks $X`, `echo cancel x | xargs sezwho`, `xargs -I % sezwho % x`,
			`f() { sezwho "$@"; }; f cancel`, `V=cancel; false && V=list; sezwho $V`, `sezwho {cancel,x}`,
		},
		"": {
			``, `ls`, `sezwho`, `sezwho list --all`, `git commit -m "sezwho cancel is broken"`, `grep "sezwho accept" docs`, `echo sezwho cancel x`,
			`sezwho claim x --note "cancel"`, `sezwho claim "$ID" --note "$(date)"`, `sezwho cancel --help`, `sezwho accept -h`, `sezwho help cancel`,
			`sezwho -C cancel list`, `sezwho -C "$D" show x`, `sezwho hooks install`, `sezwho audit "$F"`, `sezwho audit --import=false`, `sezwho coverage`, `sezwho coverage link a b`,
			"cat > notes.md <<'E'\nsezwho cancel x\n$(sezwho accept x)\nE", "git commit -m \"$(cat <<'E'\nsezwho cancel is fixed\nE\n)\"",
			`echo 'sezwho cancel x' > a.sh`, `ls # sezwho cancel x`, `command -v sezwho cancel`, `cd ~/sezwho && make cancel`, `sudo grep sezwho cancel`,
			`V=list; sezwho $V`, `go test ./cmd/sezwho -run cancel`, `go run ./cmd/other sezwho cancel`, `sezwho-old cancel`, `find sezwho cancel`,
			`sezwho ready --json | jq -r '.[].id' | xargs -n1 sezwho show`, `echo "sezwho cancel" | bash count.sh`, `BIN=./bin/sezwho`,
			`sh -c 'echo sezwho cancel'`, `cd sezwho; $EDITOR "$F"`, `echo "sezwho cancel`,
		},
	}
}

func TestReserved(t *testing.T) {
	for want, lines := range reservedLines() {
		for _, line := range lines {
			if got := Reserved(line); got != want {
				t.Errorf("Reserved(%.80q) = %q, want %q", line, got, want)
			}
		}
	}
}

// Each of these would take hours, or all the memory, if its bound were lost.
func TestReservedGetsPastHostileText(t *testing.T) {
	for _, before := range []string{
		strings.Repeat("(", 5<<20), strings.Repeat("$(", 50_000), strings.Repeat("eval ", 40_000), strings.Repeat("xargs ", 40_000),
		"a=sezwho;" + strings.Repeat("a=$a$a;", 200) + "eval $a", "a='eval $a; eval $a; eval $a; eval $a; eval $a'; eval $a",
		strings.Repeat("echo $(", 10_000) + strings.Repeat(")", 10_000), strings.Repeat("sezwho list;", 100_000),
	} {
		if got := Reserved(before + "\nsezwho cancel x"); got != "cancel" {
			t.Errorf("after %.30q: got %q", before, got)
		}
	}
}

func FuzzReserved(f *testing.F) {
	for _, lines := range reservedLines() {
		for _, line := range lines {
			f.Add(line[:min(len(line), 200)])
		}
	}
	f.Fuzz(func(t *testing.T, line string) {
		Reserved(line)
		if got := Reserved("sezwho accept x\n" + line); got != "accept" {
			t.Errorf("what follows hid the first line: %q", got)
		}
	})
}
