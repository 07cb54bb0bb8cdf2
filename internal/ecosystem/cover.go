package ecosystem

// RowVar names the variable that holds the one row which a test is to run of its table.
const RowVar = "MM_ONLY_ROW"

// Covering are Projects that can tell which code each of their tests runs.
type Covering interface {
	// CoverCommand returns a command that makes the runs in a suite's folder, for as long as there is time.
	// It is nil for a folder that is not theirs.
	CoverCommand(dir string, runs []CoverRun) []string
	// ReadCover fills in the runs from that command's output, and returns those that were made.
	ReadCover(output string, runs []CoverRun) []CoverRun
}

// CoverRun is one run of a test with coverage: of a row of its table, or of all if Row is -1.
type CoverRun struct {
	Test   string
	Row    int
	Failed bool
	Blocks []Block
}

// Block is a run of statements that starts at a place in a file.
type Block struct {
	File         string
	Line, Column int
}
