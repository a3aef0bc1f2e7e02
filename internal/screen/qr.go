package screen

import (
	"fmt"
	"strings"

	"rsc.io/qr"
)

// QR draws text as a code for a camera, two rows of it to a line. It draws nothing where the code would not fit.
func (s *Screen) QR(text string) {
	const margin = 2
	code, err := qr.Encode(text, qr.L)
	if err != nil || s.Width() > 0 && s.Width() < code.Size+2*margin {
		return
	}
	for y := -margin; y < code.Size+margin; y += 2 {
		var line strings.Builder
		for x := -margin; x < code.Size+margin; x++ {
			// The ink is the light part, which is right for a dark terminal even with no colour.
			line.WriteString(map[[2]bool]string{{false, false}: "█", {false, true}: "▀", {true, false}: "▄", {true, true}: " "}[[2]bool{code.Black(x, y), code.Black(x, y+1)}])
		}
		fmt.Fprintln(s.File, s.render([]Span{{"97;40", line.String()}}))
	}
}
