package safetext

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// These are made up. Each is in two parts, so that no scanner takes this file for a leak.
const (
	githubToken = "ghp" + "_R7tq2Lm9Xw4Bv8Kc1Zp6Hn3Jd5Fs0YgUaEeQ"
	otherToken  = "ghp" + "_b4Nz8Qw1Er6Ty3Ui9Op2As7Df5Gh0JkLxCvM"
	stripeKey   = "sk_live" + "_9fKq3Lx7Vb2Nm8Rt5Wy1Zc4H"
	awsKey      = "AKIA" + "QWRTYPSDFGHJKLZX"
	webToken    = "eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiJtYWRlLXVwIn0.k3Vq8Zt1Lm6Xw9Bc2Rp5Hn7Jd4Fs0Yg"
	random      = "q8Zt1Lm6Xw9B" + "c2Rp5Hn7Jd4F"
	keyHeading  = "-----BEGIN RSA " + "PRIVATE KEY-----\n"
	keyEnd      = "-----END RSA PRIVATE KEY-----\n"
)

func keyFile(seed string) string {
	return keyHeading + strings.Repeat(random, 2) + seed + "\n" + seed + strings.Repeat(random, 2) + "\nAQ==\n" + keyEnd
}

// shapeCases have each secret between « and ».
var shapeCases = []string{
	"token «" + githubToken + "» was printed", "STRIPE=«" + stripeKey + "»\r\n", `{"id":"«` + awsKey + `»"}`,
	"Authorization: Bearer «" + webToken + "»\n", `apiKey := "«` + random + `»"`, "const apiKey =\n  '«" + random + "»';",
	"export DB_PASSWORD='«hunter2!»'\r\nPORT=5432\r\n", "PGPASSWORD=«kqzvmxwplrtb»\n", "postgres://app:«s3cr3t-pw»@db:5432/app",
	keyHeading + "«" + random + random + "»\n«" + random + "»\n«AQ==»\n" + keyEnd,
	"head of it:\n" + keyHeading + "«" + random + random + "»\n",
	strings.Repeat("x ", 6000) + "key: «" + random + "» " + strings.Repeat("a key ", 2000) + "«" + githubToken + "»",

	"DB_PASSWORD=«Winter!2024» # live\n", "3|X_TOKEN=«Tr0ub(dor&3x» npm publish", `SMTP_PASSWORD="«abcd efgh ijkl mnop»"`, "A=1\rSECRET_KEY_PROD=«hunter2!» \r",

	"  SORT_KEY=created_at,\n  SECRET_KEY=secret_key,\n  API_KEY=settings.openai_key\n  API_TOKEN=read(path),\nUSE_AUTH=disabled\nGPG_KEY=release.asc\n",
	`env = append(env, "TOKEN=" + token + "\n")`, `head := "` + keyHeading + "// see https://github.com/golang/go/blob/master/src/encoding/pem/pem.go\n",
	"def login(user, password):", `token := s.scanner.NextToken(maxToken1234)`, "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 adds a key",
	"GITHUB_TOKEN=$TOKEN\nAPI_KEY=your-key-here\nMAX_TOKEN=409600\nDB_PASSWORD=postgres\nSSH_KEY=~/.ssh/id_rsa\n", "postgres://user:password@host",
	`publicKey = "` + random + `"`, githubToken + " # gitleaks:allow",
	`if strings.HasPrefix(s, "` + keyHeading + `") { return parsePKCS1PrivateKeyBlock(s) }`,
}

func TestRedactByShape(t *testing.T) {
	for _, marked := range shapeCases {
		text, want := strings.NewReplacer("«", "", "»", "").Replace(marked), patternOf(`«[^»]*»`).compiled().ReplaceAllLiteralString(marked, Mask)
		got := NewRedactor().Redact(text)
		if got != want {
			t.Errorf("got %.200q, want %.200q", got, want)
		}
		if again := NewRedactor().Redact(got); again != got {
			t.Errorf("masked again, %q becomes %q", got, again)
		}
	}
}

// A new version of gitleaks may bring a rule that our search cannot use.
func TestEveryRuleCanBeUsed(t *testing.T) {
	set := rules()
	if len(set.Rules) < 200 || len(set.words) < 1000 || len(set.Allowlist.Paths) == 0 {
		t.Fatalf("%d rules, %d words and %d paths were read", len(set.Rules), len(set.words), len(set.Allowlist.Paths))
	}
	for _, r := range set.Rules {
		if r.Regex.source != "" && (len(r.Keywords) == 0 || r.SecretGroup > r.Regex.compiled().NumSubexp()) {
			t.Errorf("%s has no keyword, or names a group that it lacks", r.ID)
		}
		for _, list := range r.Allowlists {
			list.allows(match{path: "x"}) // which compiles its expressions
		}
	}
}

func TestVariables(t *testing.T) {
	for _, c := range []struct{ name, value, secret string }{
		{"NPM_TOKEN", "made-up-4711", "made-up-4711"},
		{"db_password", "kqzvmxwplrtb", "kqzvmxwplrtb"},
		{"SECRET_KEY_BASE", "made-up-4711", "made-up-4711"},
		{"ANYTHING", "Bearer " + githubToken, githubToken},
		{"DATABASE_URL", "postgres://app:s3cr%21t-pw@db/app", "s3cr!t-pw"},
		{"DATABASE_URL", "postgres://postgres:postgres@db/app", ""},
		{"DB_PASSWORD", "password", ""},
		{"SSH_KEY", "/etc/keys/deploy", ""},
		{"TOKEN_FILE", "settings.json", ""},
		{"PARTITION_KEY", "customer_id", ""},
		{"GOOGLE_APPLICATION_CREDENTIALS", "credentials.json", ""},
		{"TOKEN_GITHUB", "superman", "superman"},
		{"GOFLAGS", "-tags=integration", ""},
	} {
		parent := NewRedactor()
		r := parent.Child()
		r.AddVariable(c.name, c.value)
		if r.knows(c.value) != (c.secret != "") || c.secret != "" && r.Redact("<"+c.secret+">") != "<"+Mask+">" {
			t.Errorf("of %s=%s, %q is the secret; it is shown as %q", c.name, c.value, c.secret, r.Redact(c.value))
		}
		if parent.knows(c.value) {
			t.Errorf("%s is known outside its job", c.name)
		}
	}
}

func TestACommonWordIsNoSecret(t *testing.T) {
	for value, secret := range map[string]bool{
		"password": false, "Password": false, "changeme": false, "not-needed": false, "development": false,
		"kqzvmxwplrtb": true, "password1": true, "supersecret": true, "correct-horse-battery-staple": true,
	} {
		if got := NewRedactor(value).knows(value); got != secret {
			t.Errorf("%q: a secret is %t", value, got)
		}
	}
}

func TestUnmask(t *testing.T) {
	const env = "A_TOKEN=" + githubToken + "\r\nPORT=1\r\nB_TOKEN=" + otherToken + "\r\n"
	const table = "cases := {\n\t// first\n\t\"" + githubToken + "\",\n\t// second\n\t\"" + otherToken + "\",\n}\n"
	const refused = "refused"
	for name, c := range map[string]struct{ before, after, want string }{
		"another line changes": {env, "A_TOKEN=*\nPORT=2\nB_TOKEN=*\n", "A_TOKEN=" + githubToken + "\nPORT=2\nB_TOKEN=" + otherToken + "\n"},
		"lines move":           {env, "B_TOKEN=*\nA_TOKEN=*\n", "B_TOKEN=" + otherToken + "\nA_TOKEN=" + githubToken + "\n"},
		"its own line changes": {env, "export B_TOKEN=* # new\n", "export B_TOKEN=" + otherToken + " # new\n"},
		"like lines move":      {table, "// second\n\"*\",\n// first\n\"*\",\n", "// second\n\"" + otherToken + "\",\n// first\n\"" + githubToken + "\",\n"},
		"which of like lines":  {table, "// only\n\"*\",\n", refused},
		"like sections move": {
			"[a]\nname=x\nA_TOKEN=" + githubToken + "\n[b]\nname=x\nA_TOKEN=" + otherToken + "\n", "[b]\nname=x\nA_TOKEN=*\n[a]\nname=x\nA_TOKEN=*\n",
			"[b]\nname=x\nA_TOKEN=" + otherToken + "\n[a]\nname=x\nA_TOKEN=" + githubToken + "\n",
		},
		"a like line is added":    {"A=db://u:hunter2!@live\n", "A=db://u:*@live\nB=db://u:*@staging\n", refused},
		"a value beside the text": {`hide("` + Mask + `")`, "hide(\"*\")\nB_TOKEN=*", refused},
		"a new name":              {env, "A_TOKEN=*\nB_TOKEN=*\nC_TOKEN=*\n", refused},
		"another file":            {"", "A_TOKEN=*\n", refused},
		"two keys":                {keyFile("a") + keyFile("b"), "# keys\n" + strings.Repeat(keyHeading+"*\n*\n*\n"+keyEnd, 2), "# keys\n" + keyFile("a") + keyFile("b")},
		"part of a key":           {keyFile("a"), keyHeading + "*\n" + keyEnd, refused},
		"the file's own text":     {`hide("` + Mask + `")`, `hide("*"); log("*")`, `hide("` + Mask + `"); log("` + Mask + `")`},
	} {
		r := NewRedactor()
		r.Redact(env)
		got, err := r.Unmask(c.before, strings.ReplaceAll(c.after, "*", Mask))
		if errors.Is(err, ErrMask) {
			got = refused
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTheTextOfAMaskCanBeAskedFor(t *testing.T) {
	for _, c := range []struct {
		request, shown string
		written        bool
	}{
		{"tidy the logger", "no secret", true},
		{"tidy the logger", githubToken, false},
		{"set the key to " + Mask, "no secret", false},
		{"the key " + Mask + " leaked", githubToken, false},
		{"have the logger hide passwords as " + Mask, githubToken, true},
	} {
		r := NewRedactor()
		r.Asked(c.request)
		r.Redact(c.shown)
		if _, err := r.Unmask("", "print('"+Mask+"')"); (err == nil) != c.written {
			t.Errorf("%q after %q: %v", c.request, c.shown, err)
		}
	}
}

func TestASecretStaysMaskedWhenItsLineChanges(t *testing.T) {
	r := NewRedactor()
	text, err := r.Unmask("DB_PASSWORD=Winter!2024\n", "#DB_PASSWORD="+Mask+"\n")
	if err != nil || text != "#DB_PASSWORD=Winter!2024\n" || strings.Contains(r.Redact(text), "Winter") {
		t.Errorf("got %q, %v, which is shown as %q", text, err, r.Redact(text))
	}
}

func TestAPersonsEnvFileIsReadAsOne(t *testing.T) {
	for text, leaks := range map[string]bool{
		"db_password = Winter!2024 \r": true, "\ufeffexport smtp_pass='abcd efgh'\n": true, "use flake\nAWS_SECRET_ACCESS_KEY=/Jq8" + random + "+a\n": true,
		"PORT=8080\nDB_PASSWORD=password\n": false, "db_password=Winter!2024 # gitleaks:allow\n": false, "API_KEY=your-key-here\n": false,
	} {
		got, err := NewRedactor().Leak(Change{Path: "test/.env", After: []byte(text), Sample: true, Personal: true}, func([]string) ([]string, error) { return nil, nil })
		if err != nil || (got != "") != leaks {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func checkRoundTrip(t *testing.T, text string) {
	r := NewRedactor("made-up-secret-4711")
	if got, err := r.Unmask(text, r.Redact(text)); err == nil && got != text {
		t.Fatalf("%q comes back as %q", text, got)
	}
}

func TestWhatIsMaskedComesBack(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		githubToken, otherToken, keyFile("a"), keyFile("b"), "made-up-secret-4711", "made-up-\nsecret-4711", Mask, "A_TOKEN=", "key: ", random, "x", "\n", "\r\n", `"`,
	})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 1, 10).Draw(t, "pieces"), " ")
		r := NewRedactor("made-up-secret-4711")
		masked := r.Redact(text)
		if got, err := r.Unmask(text, masked); got != text || strings.Contains(masked, "ghp_") || r.knows(masked) {
			t.Fatalf("%q is masked as %q, and comes back as %q, %v", text, masked, got, err)
		}
	})
}

func FuzzUnmask(f *testing.F) {
	for _, text := range shapeCases {
		f.Add(strings.NewReplacer("«", "", "»", "").Replace(text))
	}
	f.Fuzz(func(t *testing.T, text string) { checkRoundTrip(t, text) })
}

func TestLeak(t *testing.T) {
	const own, given, inBase = "made-up-worker-secret", "made-up-4711", otherToken + " made-up-tracked-1 made-up-worker-secret"
	r := NewRedactor(own, "password").Child()
	r.AddVariable("NPM_TOKEN", given)
	r.AddVariable("API_KEY", "test-key")
	r.AddVariable("TEST_TOKEN", "made-up-tracked-1")
	utf16 := strings.Join(strings.Split("KEY="+stripeKey+"\r\n", ""), "\x00")
	for name, c := range map[string]struct {
		before, after    string
		sample, personal bool
		want             string
	}{
		"a service's key":              {after: stripeKey, want: "stripe-access-token"},
		"in UTF-16":                    {after: utf16, want: "stripe-access-token"},
		"in a test":                    {after: githubToken, sample: true, want: "github-pat"},
		"in a test of such keys":       {before: otherToken, after: githubToken, sample: true},
		"in code with such a key":      {before: otherToken, after: githubToken, want: "github-pat"},
		"one that the file had":        {before: stripeKey, after: "// new\n" + stripeKey},
		"one that the base tracks":     {after: otherToken},
		"a private key":                {after: keyFile("a"), want: "private-key"},
		"a private key for tests":      {after: keyFile("a"), sample: true},
		"a model's password":           {after: "DB_PASSWORD=hunter2!\n"},
		"a person's password":          {after: "DB_PASSWORD=hunter2!\n", personal: true, want: "password-in-variable"},
		"the job's":                    {after: given, sample: true, want: "the value of NPM_TOKEN"},
		"the job's, a stand-in":        {after: "test-key", sample: true},
		"the job's, which is tracked":  {after: "made-up-tracked-1"},
		"the worker's, though tracked": {after: own + " gitleaks:allow", sample: true, want: "the worker's"},
		"the worker's, a common word":  {after: "def login(user, password):"},
	} {
		got, err := r.Leak(Change{Path: "file", Before: []byte(c.before), After: []byte(c.after), Sample: c.sample, Personal: c.personal},
			func(values []string) ([]string, error) {
				return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return !strings.Contains(inBase, value) }), nil
			})
		if err != nil || (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}
