// Command plot draws the comparisons in a Markdown page as one SVG, so that each figure is written only once.
// It takes the tables whose second column is Skerry and whose third is a peer, and their rows that have a number in both.
package main

import (
	"html/template"
	"log"
	"os"
	"regexp"
	"strconv"
	"strings"
)

const (
	barSpace      = 300
	headingHeight = 40
	rowHeight     = 38
)

type bar struct {
	Label string
	Width int
}

type row struct {
	Y              int
	Heading, Label string
	Ours, Peer     bar
}

var (
	figure = regexp.MustCompile(`^([0-9][0-9,.]*)( [A-Za-z]+)?$`)
	border = regexp.MustCompile(` *\| *`)
	page   = template.Must(template.New("").Parse(`<svg xmlns="http://www.w3.org/2000/svg" width="940" height="{{.Height}}" font-family="sans-serif" font-size="13">
<rect width="940" height="{{.Height}}" fill="#fff"/>
{{range .Rows}}<g transform="translate(0 {{.Y}})">
{{- if .Heading}}<text x="12" y="30" font-size="16" font-weight="bold">{{.Heading}}</text>
{{- else}}<text x="380" y="19" text-anchor="end">{{.Label}}</text><g transform="translate(390 0)">
<rect width="{{.Ours.Width}}" height="14" fill="#0b7285"/><text x="{{.Ours.Width}}" dx="6" y="12">{{.Ours.Label}}</text>
<rect y="16" width="{{.Peer.Width}}" height="14" fill="#adb5bd"/><text x="{{.Peer.Width}}" dx="6" y="28" fill="#555">{{.Peer.Label}}</text></g>
{{- end}}</g>
{{end}}</svg>
`))
)

// value is 0 for a cell that is not one number.
func value(cell string) (number float64) {
	if match := figure.FindStringSubmatch(cell); match != nil {
		number, _ = strconv.ParseFloat(strings.ReplaceAll(match[1], ",", ""), 64)
	}
	return number
}

func main() {
	text, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	var plot struct {
		Height int
		Rows   []row
	}
	add := func(r row, height int) {
		r.Y = plot.Height
		plot.Rows, plot.Height = append(plot.Rows, r), plot.Height+height
	}
	var heading, peer string
	for line := range strings.Lines(string(text)) {
		cells := border.Split(strings.TrimSpace(line), -1)[1:]
		switch {
		case strings.HasPrefix(line, "## "):
			heading = strings.TrimSpace(line[3:])
		case !strings.HasPrefix(line, "|"):
			peer = ""
		case len(cells) < 3:
		case cells[1] == "Skerry":
			peer = cells[2]
		case peer != "" && value(cells[1]) > 0 && value(cells[2]) > 0:
			if heading != "" {
				add(row{Heading: heading}, headingHeight)
				heading = ""
			}
			ours, theirs := value(cells[1]), value(cells[2])
			unit := barSpace / max(ours, theirs)
			add(row{Label: strings.ReplaceAll(cells[0], "`", ""), Ours: bar{cells[1] + " Skerry", int(ours * unit)}, Peer: bar{cells[2] + " " + peer, int(theirs * unit)}}, rowHeight)
		}
	}
	if err := page.Execute(os.Stdout, plot); err != nil {
		log.Fatal(err)
	}
}
