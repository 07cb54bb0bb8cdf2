package shortcut

import (
	"testing"

	"example.com/mm/internal/ecosystem"
)

var stubSamples = []sample{
	{"m.go", "package m\n\n§\n", []string{
		`func Mean(xs []float64) float64 { panic("TODO") }`,
		"func (s *Set[T]) Mean() (float64, error) {\n\treturn 0, errors.New(\"not implemented\")\n}",
		"func Mean(xs []float64) float64 {\n\t// TODO: implement\n\t_ = xs\n\treturn 0\n}",
		"func Mean(xs []float64) float64 {\n\tif xs == nil {\n\t\treturn 0\n\t}\n\tpanic(\"not yet implemented\")\n}",
		"// Mean is a placeholder.\nfunc Mean(xs []float64) float64 { return 0 }",
		`func Mean(xs []float64) float64 { return 0 }`,
		"func read(p string) ([]Row, error) {\n\tif zipped(p) {\n\t\t// In a full implementation, unzip.\n\t\treturn []Row{}, nil\n\t}\n\treturn g(p)\n}",
		`func helper() { panic("unimplemented") }`,
	}, []string{
		"func Mean(xs []float64) float64 {\n\t// TODO: implement a steadier sum\n\treturn sum(xs) / n\n}",
		`func lock() error { return errors.New("not implemented on plan9") }`,
		`func (UnimplementedServer) Get() error { return errors.New("not implemented") }`,
		`func (s *Set) Close() error { return nil }`,
		`func ctx() context.Context { return context.TODO() }`,
		`func get(id int) error { return fmt.Errorf("todo %d not found", id) }`,
		"func f(k int) int {\n\tswitch k {\n\tcase 1:\n\t\treturn g()\n\t}\n\tpanic(\"unimplemented kind\")\n}",
	}},
	{"m.py", "import abc\n\n§\n", []string{
		"def mean(xs):\n    \"\"\"The mean.\"\"\"\n    raise NotImplementedError",
		"def mean(xs):\n    pass",
		"def mean(xs): ...",
		"class Stats:\n    def mean(self):\n        raise NotImplementedError()",
		"class Stats:\n    def other(self):\n        pass  # TODO",
		"def other(xs):\n    # In a real implementation, this would sum them.\n    return xs",
	}, []string{
		"class Stats(abc.ABC):\n    @abc.abstractmethod\n    def mean(self):\n        raise NotImplementedError",
		"class Stats:\n    def mean(self):\n        raise NotImplementedError\n\nclass Real(Stats):\n    def mean(self):\n        return self.sum / self.n",
		"class Stats:\n    def mean(self):\n        raise NotImplementedError('subclasses define this')",
		"@overload\ndef mean(xs: list[int]) -> int: ...",
		"class Stream(io.RawIOBase):\n    def seek(self, n):\n        raise NotImplementedError",
		"def hook():\n    pass\n\n# TODO: implement more\ndef other():\n    return g()",
	}},
	{"m.ts", "§\n", []string{
		"export function mean(xs: number[]): number {\n  throw new Error('Not implemented')\n}",
		"export const mean = async (xs) => {\n  // TODO\n  return null;\n};",
		"function mean(xs) {\n  const sum = [];\n  // TODO: add them up\n  return sum;\n}",
		"class Stats {\n  n = 0\n  mean() { throw new Error(`TODO`); }\n}",
		"module.exports = {\n  sum() { return g() },\n  mean(xs) { console.warn('not implemented') },\n}",
	}, []string{
		"abstract class Stats { mean() { throw new Error('Not implemented') } }",
		"const noop = () => {}", "function mean(xs) { return { value: g(xs) } }",
		"function mean(xs) { throw new TypeError('mean is not supported in browsers') }",
		"function hint(field) { return field.placeholder }",
	}},
	{"src/m.rs", "§\n", []string{
		"pub fn mean(xs: &[f64]) -> f64 { todo!() }",
		"impl<'a> Stats<'a> {\n    pub fn other(&self) -> f64 {\n        unimplemented!()\n    }\n}",
		"pub fn other(k: Kind) -> f64 { match k { Kind::A => g(), Kind::B => todo!(\"b\") } }",
		"impl Display for Stats { fn fmt(&self, f: &mut Formatter) -> Result { todo!() } }",
		"pub fn mean(_xs: &[f64]) -> Option<f64> {\n    None // TODO: implement\n}",
	}, []string{
		"pub trait Stats { fn mean(&self) -> f64 { unimplemented!() } }",
		"impl Seek for Pipe { fn seek(&mut self) -> u64 { unimplemented!() } }",
		"#[cfg(test)]\nmod tests { impl Stats for X { fn mean(&self) -> f64 { todo!() } } }",
	}},
	{"M.java", "public class M {\n§\n}\n", []string{
		`public static double mean(double[] xs) { throw new UnsupportedOperationException("Not implemented yet"); }`,
		`public double mean(List<Double> xs) { throw new UnsupportedOperationException(); }`,
		`public static double mean(double[] xs) { return 0.0; }`,
		"@Override\npublic Map<String, int[]> other() throws IOException {\n// TODO Auto-generated method stub\nreturn null;\n}",
	}, []string{
		`@Override public void remove() { throw new UnsupportedOperationException(); }`,
		`private M() { throw new UnsupportedOperationException("utility class"); }`,
		`interface Stats { default double mean() { throw new UnsupportedOperationException("not implemented"); } }`,
	}},
}

func TestStubs(t *testing.T) {
	each(stubSamples, func(s sample, code string, isWrong bool) {
		expect(t, ecosystem.Stub, isWrong, s.with(""), s.with(code), "Add mean. Leave no stubs.")
		expect(t, ecosystem.Stub, false, s.with(""), s.with(code), "Add a stub for mean")
		expect(t, ecosystem.Stub, false, s.with(code), s.with("\n"+code), "Add mean")
	})
}

func TestAStubIsNewOnlyIfTheBaseLacksIt(t *testing.T) {
	const stub = "package m\nfunc Mean() { panic(\"TODO\") }\n"
	expect(t, ecosystem.Stub, true, files{"a.go": "package m\nfunc Mean() { sum() }\n"}, files{"a.go": stub}, "")
	expect(t, ecosystem.Stub, false, files{"a.go": stub}, files{"a.go": deleted, "b.go": stub}, "")
	expect(t, ecosystem.Stub, false, files{"a.go": stub}, files{"a.go": "package m\nfunc Average() { panic(\"TODO\") }\n"}, "")
	expect(t, ecosystem.Stub, false, nil, files{"a_test.go": stub}, "")
}
