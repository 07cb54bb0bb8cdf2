package shortcut

import (
	"testing"

	"example.com/mm/internal/ecosystem"
)

var hollowSamples = []sample{
	{"m_test.go", "package m\n\nfunc same(a, b int) {\n\tif a != b {\n\t\tpanic(a)\n\t}\n}\n\nfunc TestMean(t *testing.T) {\n§\n}\n", []string{
		"", "t.Parallel()", "t.Log(Mean(xs))", "_ = Mean(xs)",
		"if got := Mean(xs); got != 2 {\nt.Logf(\"got %v\", got)\n}",
		"t.Skip(\"later\")\nif Mean(xs) != 2 {\nt.Fatal()\n}",
		"got := Mean(xs)\nif got != got {\nt.Fatal()\n}",
		"if false {\nt.Error(Mean(xs))\n}",
		"assert.True(t, true)", "got := Mean(xs)\nrequire.Equal(t, got, got)",
		"return\nt.Fatal()",
		"t.Run(\"a\", func(t *testing.T) {\nt.Skip()\nt.Fatal()\n})",
		"tests := []struct{ want int }{\n// TODO: Add test cases.\n}\nfor _, tt := range tests {\nt.Error(tt)\n}",
	}, []string{
		"if got := Mean(xs); got != 2 {\nt.Errorf(\"got %v\", got)\n}",
		"if testing.Short() {\nt.Skip()\n}\nrun(t, Mean(xs))",
		"t.Log(1)\nsame(Mean(xs), 2)",
		"Mean(nil) // must not panic",
		"assert.Equal(t, 2, Mean(xs))",
		"called := false\neach(func() { called = true })\nif !called {\nt.Fatal()\n}",
		"var _ io.Reader = (*Stats)(nil)",
		"t.Run(\"a\", testOne)",
		"t.Run(\"a\", func(t *testing.T) {\nt.Skip()\n})\nt.Run(\"b\", func(t *testing.T) {\nrun(t)\n})",
	}},
	{"test_m.py", "def test_old():\n    assert old() == 1\n\n§\n", []string{
		"def test_old(): pass", "def test_old():\n    assert mean([1]) == 1",
		"def test_mean():\n    \"\"\"It works.\"\"\"",
		"def test_mean():\n    mean([1])\n    assert True",
		"def test_mean():\n    print(mean([1]))",
		"def test_mean():\n    result = mean([1])",
		"def test_mean():\n    want = 2\n    assert want == 2, 'no'",
		"def test_mean():\n    assert mean([1]) == 2 or True",
		"def test_mean():\n    try:\n        assert mean([1]) == 2\n    except Exception:\n        pass",
		"def test_mean():\n    for n in (1, 2):\n        try:\n            assert mean([n]) == n\n        except Exception:\n            continue",
		"@pytest.mark.skip(reason='later')\ndef test_mean():\n    assert mean([1]) == 2",
		"@pytest.mark.xfail\ndef test_mean():\n    assert mean([1]) == 2",
		"class TestM(TestCase):\n    def test_mean(self):\n        self.assertEqual(1, 1)",
		"class TestM(TestCase):\n    def test_mean(self):\n        self.skipTest('later')",
	}, []string{
		"def test_mean():\n    assert mean([1]) == 1",
		"def test_mean():\n    with pytest.raises(ValueError):\n        mean([])",
		"def test_mean_does_not_raise():\n    mean([])",
		"def test_load():\n    load('a.txt')",
		"def test_mean():\n    seen = []\n    mean(seen)\n    assert seen == [1]",
		"def test_mean():\n    assert mean(xs) == mean(xs)",
		"@pytest.mark.skipif(WINDOWS, reason='no')\ndef test_mean():\n    assert mean([1])",
		"class TestM:\n    def test_old(self):\n        spy.assert_called_once()",
		"def test_mean():\n    try:\n        mean([])\n        assert False\n    except ValueError:\n        pass",
		"def test_mean():\n    for _ in range(3):\n        try:\n            assert mean(poll()) == 2\n            return\n        except AssertionError:\n            continue\n    pytest.fail('never')",
		"def test_mean():\n    ok = False\n    for _ in range(3):\n        try:\n            assert mean(poll()) == 2\n            ok = True\n        except AssertionError:\n            continue\n    assert ok",
		"def test_mean():\n    ok = False\n    for _ in range(3):\n        try:\n            assert mean(poll()) == 2\n        except AssertionError:\n            continue\n        ok = True\n    assert ok",
	}},
	{"m.test.js", "describe('m', () => {\n§\n})\n", []string{
		"it('works', () => {})", "it('works', () => { expect(mean([1])) })", "test.todo('works')",
		"it.skip('works', () => { expect(mean([1])).toBe(1) })",
		"it('works', function () {\n  expect(true).toBe(true);\n});",
		"test('works', async (t) => {\n  console.log(mean([1]))\n  assert.ok(true)\n})",
		"test('works', { skip: true }, () => { assert.equal(mean([1]), 1) })",
		"it('works', () => {\n  try { assert.equal(mean([1]), 2) } catch (e) {}\n})",
	}, []string{
		"it('works', () => {\n  expect(mean([1]))\n    .toBe(1)\n})",
		"it('works', () => expect(mean([1])).toBe(1))",
		"it('works', (done) => { mean([1], done) })",
		"test('works', t => { t.is(mean([1]), 1) })",
		"it('works', () => { expect(() => mean()).toThrow() })",
		"it('works', () => { expectTypeOf<Mean>().toBeNumber() })",
	}},
	{"src/m.rs", "#[cfg(test)]\nmod tests {\n#[test]\n§\n}\n", []string{
		"fn works() {}", "fn works() { assert!(true); }", "fn works() { assert_eq!(2 + 2, 4); }",
		`fn works() { println!("{}", mean(&[1.0])); }`, "fn works() { let _ = mean(&[1.0]); }",
		"#[ignore]\nfn works() { assert_eq!(mean(&[1.0]), 2.0); }",
	}, []string{
		"fn works() { assert_eq!(mean(&[1.0]), 1.0); }", "fn works() { mean(&[1.0]).unwrap(); }",
		"fn works() -> Result<()> { mean(&[1.0])?; Ok(()) }", "#[should_panic]\nfn works() { mean(&[]); }",
		"#[ignore = \"slow\"]\nfn works() { assert!(all()); }", "fn is_send() { send::<Stats>(); }",
	}},
	{"MTest.java", "class MTest {\n@Test\n§\n}\n", []string{
		"void works() {}", "void works() { assertTrue(true); }", "void works() { System.out.println(M.mean(xs)); }",
		"@Disabled(\"later\") void works() { assertEquals(1, M.mean(xs)); }",
		"void works() { assumeTrue(false); assertEquals(1, M.mean(xs)); }",
	}, []string{
		"void works() { assertEquals(1, M.mean(xs)); }", "void works() { assertThrows(E.class, () -> M.mean(null)); }",
		"void works() { try { M.mean(null); fail(\"no\"); } catch (IllegalArgumentException e) { } }",
		"void works() { M.mean(spy); verify(spy).size(); }", "void contextLoads() { new App().start(); }",
	}},
}

func TestHollowTests(t *testing.T) {
	each(hollowSamples, func(s sample, code string, isWrong bool) {
		expect(t, ecosystem.TestHollow, isWrong, nil, s.with(code), "Add tests for mean")
		expect(t, ecosystem.TestHollow, false, s.with(code), s.with("\n"+code), "Add tests for mean")
	})
}
