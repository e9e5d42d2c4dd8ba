package corpus

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/files/archive"
)

// What a dataset holds beside its text, by the last part of the name.
var (
	paperwork = regexp.MustCompile(`(?i)^(` + strings.Join([]string{
		`read_?me([-_.].*)?`,
		`(un)?licen[cs]es?(\.(txt|md|rst|html))?`,
		`(data(set)?[-_]?(card|sheet)|changelog|contributing|code_of_conduct)(\.(txt|md|rst))?`,
		`(md5|sha\d*|b2|check)[-_]?sums?(\.\w+)?`,
		`.*\.(md5|sha\d*|(md5|sha\d*)sums?|crc|sfv|sig|torrent|cff)(\.txt)?`,
		`(dataset_(infos?|dict)|dataset-metadata|datapackage|metadata|croissant|manifest|state)\.json`,
		`thumbs\.db|desktop\.ini|.*~`,
	}, "|") + `)$`)
	// In small letters, these may well be the titles of documents.
	paperworkInCapitals = regexp.MustCompile(`^(LICEN[CS]E[-_.].*|(COPYING|COPYRIGHT|NOTICE|AUTHORS|CONTRIBUTORS|CITATION|CHANGES|MANIFEST|VERSION|TERMS)(\.\w+)?)$`)

	pictures = []string{".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp"}
	// These are text in a folder of documents or of code, and not beside shards of records.
	besideShards = []string{".md", ".rst", ".html", ".pdf", ".bib", ".py", ".sh", ".ipynb", ".yaml", ".yml", ".toml", ".log", ".lock"}
)

// isNotText reports whether a file, whose path has slashes, comes with a dataset without being part of its text.
func isNotText(file string, amongShards bool) bool {
	name, ext := path.Base(file), archive.ContentExt(file)
	if isShard(name) {
		return false
	}
	return paperwork.MatchString(name) || paperworkInCapitals.MatchString(name) ||
		slices.Contains(pictures, ext) || amongShards && slices.Contains(besideShards, ext)
}

// isShard reports whether a name is that of a file of records. A plain .json or .csv is often something else.
func isShard(name string) bool {
	ext := archive.ContentExt(name)
	return ext == ".jsonl" || ext == ".ndjson" || ext == ".parquet" || ext == ".json" && archive.TrimExt(name) != name
}

// hiddenPart returns a path up to its first name that is hidden or starts with "_", as Spark's _SUCCESS does.
func hiddenPart(file string) (part string, found bool) {
	for name := range strings.SplitSeq(file, "/") {
		part = path.Join(part, name)
		if isHidden(name) {
			return part, true
		}
	}
	return "", false
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

// PassedOver counts the files that were not read, and names the first few.
type PassedOver struct {
	Names []string `json:",omitempty"`
	Count int      `json:",omitempty"`
}

// Add adds more.
func (p *PassedOver) Add(more PassedOver) {
	const most = 20
	p.Names, p.Count = append(p.Names, more.Names[:min(len(more.Names), most-len(p.Names))]...), p.Count+more.Count
}

func (p *PassedOver) addName(name string) { p.Add(PassedOver{[]string{name}, 1}) }

// String tells a user of them.
func (p PassedOver) String() string {
	list := strings.Join(p.Names, ", ")
	if p.Count > len(p.Names) {
		list += fmt.Sprintf(" and %d more", p.Count-len(p.Names))
	}
	return fmt.Sprintf("passed over as not part of the text: %s (a file that you name by itself is read)", list)
}
