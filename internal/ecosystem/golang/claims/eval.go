package claims

import (
	"go/ast"
	"go/constant"
	"go/token"
	"maps"
	"runtime"
	"slices"
	"strconv"

	"example.com/mm/internal/text/phrase"
)

// closure is a function that the tests declare.
type closure struct {
	typ   *ast.FuncType
	recv  *ast.FieldList
	body  *ast.BlockStmt
	file  *file
	scope *scope
}

func (w *walker) evalAll(list []ast.Expr) []*value {
	return phrase.Each(list, w.eval)
}

// spread evaluates the right side of an assignment to n targets.
func (w *walker) spread(list []ast.Expr, n int) []*value {
	values := w.evalAll(list)
	if len(values) == n {
		if n == 1 && w.dropped[slot{values[0].callee + "()", "0"}] {
			values[0] = &value{idle: true}
		}
		return values
	}
	whole := unknown
	if len(values) == 1 {
		whole = values[0]
	}
	if len(whole.results) == n {
		return whole.results
	}
	values = make([]*value, n)
	for i := range values {
		values[i] = whole.with(position, strconv.Itoa(i))
		values[i].foreign = whole.foreign
		values[i].idle = whole.idle && i == n-1 || w.dropped[slot{whole.callee + "()", strconv.Itoa(i)}]
	}
	return values
}

func (w *walker) eval(e ast.Expr) *value {
	w.steps++
	switch e := e.(type) {
	case *ast.BasicLit:
		return fromConstant(constant.MakeFromLiteral(e.Value, e.Kind, 0))
	case *ast.Ident:
		return w.identifier(e.Name)
	case *ast.ParenExpr:
		return w.eval(e.X)
	case *ast.StarExpr:
		return w.eval(e.X)
	case *ast.FuncLit:
		return &value{closure: &closure{typ: e.Type, body: e.Body, file: w.file, scope: w.scope}, filled: true}
	case *ast.CompositeLit:
		return w.composite(e, e.Type)
	case *ast.SelectorExpr:
		return w.selector(e)
	case *ast.IndexExpr:
		return index(w.eval(e.X), w.eval(e.Index))
	case *ast.IndexListExpr:
		return w.eval(e.X)
	case *ast.SliceExpr:
		if e.Low == nil && e.High == nil {
			return w.eval(e.X)
		}
		return derive(w.eval(e.X), w.eval(e.Low), w.eval(e.High)).with(lossy, "slice")
	case *ast.TypeAssertExpr:
		if e.Type == nil {
			return w.eval(e.X)
		}
		return derive(w.eval(e.X), w.typeValue(e.Type))
	case *ast.CallExpr:
		return w.call(e, false)
	case *ast.UnaryExpr:
		return w.unary(e)
	case *ast.BinaryExpr:
		return w.binary(e)
	case *ast.ArrayType, *ast.MapType, *ast.ChanType, *ast.FuncType, *ast.InterfaceType, *ast.StructType:
		return &value{typ: e}
	}
	return unknown
}

func (w *walker) identifier(id string) *value {
	if v := w.lookup(id); v != nil {
		return v.value
	}
	switch {
	case id == "nil":
		return zero
	case id == "true" || id == "false":
		return fromBool(id == "true")
	// In a test that does not compile yet, the name may be one that the change adds.
	case w.source.product.names[id] || w.other.names[id]:
		return w.use(unknown, id)
	}
	return unknown
}

// use derives a value through a name of the code under test.
func (w *walker) use(from *value, id string) *value {
	w.does[atom{name, id}] = true
	return from.with(name, id)
}

// lookup finds a variable of the tests: a local one, or one of the package at hand.
func (w *walker) lookup(id string) *variable {
	if v := w.local(id); v != nil {
		return v
	}
	return w.global(w.file.pkg, id)
}

func (w *walker) local(id string) *variable {
	for s := w.scope; s != nil; s = s.outer {
		if v := s.vars[id]; v != nil {
			return v
		}
	}
	return nil
}

func (w *walker) global(p *pkg, id string) *variable {
	decls := p.decls[id]
	if len(decls) == 0 || id == "_" {
		return nil
	}
	// A folder may hold two test packages, or files for several systems.
	i := slices.IndexFunc(decls, func(d decl) bool { return d.file.Name.Name == w.file.Name.Name && d.file.plain })
	d := &decls[max(i, 0)]
	if v := w.globals[d]; v != nil {
		return v
	}
	v := &variable{value: unknown}
	w.globals[d] = v
	w.visited = append(w.visited, *d)
	switch {
	case d.fn != nil:
		v.value = &value{closure: &closure{d.fn.Type, d.fn.Recv, d.fn.Body, d.file, nil}, filled: true}
	case d.typ:
		v.value = &value{typ: d.expr, methods: p.methods[id]}
	case d.expr != nil:
		file, scope := w.file, w.scope
		w.file, w.scope = d.file, nil
		v.value = w.eval(d.expr)
		w.file, w.scope = file, scope
		if v.zero { // it is there to be changed, perhaps by code that the walk does not follow
			v.value = unknown
		}
	}
	return v
}

// imported returns the import path for which an expression stands.
func (w *walker) imported(e ast.Expr) (string, bool) {
	id, ok := e.(*ast.Ident)
	if !ok || w.lookup(id.Name) != nil {
		return "", false
	}
	if path, ok := w.file.imports[id.Name]; ok {
		return path, true
	}
	for _, local := range slices.Sorted(maps.Keys(w.file.imports)) {
		if p := w.source.packageOf(w.file.imports[local]); p != nil && p.files[0].Name.Name == id.Name {
			return w.file.imports[local], true
		}
	}
	return "", false
}

func (s *Source) packageOf(importPath string) *pkg {
	if dir, ok := s.dirOf(importPath); ok {
		return s.packages[dir]
	}
	return nil
}

func (w *walker) selector(e *ast.SelectorExpr) *value {
	member := e.Sel.Name
	path, ok := w.imported(e.X)
	if !ok {
		return w.field(w.eval(e.X), member)
	}
	if p := w.source.packageOf(path); p != nil {
		if v := w.global(p, member); v != nil {
			return v.value
		}
		return w.use(unknown, member)
	}
	// What counts is what runs here.
	if here := map[string]string{"GOOS": runtime.GOOS, "GOARCH": runtime.GOARCH}[member]; path == "runtime" && here != "" {
		return fromConstant(constant.MakeString(here))
	}
	if path == "os" || path == "flag" {
		return &value{atoms: atoms{{position, member}}, foreign: true}
	}
	return &value{atoms: atoms{{literal, member}}, pure: true, filled: true, data: member, foreign: true}
}

func (w *walker) field(of *value, member string) *value {
	if of.fields != nil {
		v := of.fields[member]
		switch {
		case v == nil:
		case of.shared:
			return v.loosened()
		default:
			return v
		}
	}
	var v *value
	if !of.foreign && member != "Error" && (w.source.product.names[member] || w.other.names[member]) {
		v = w.use(of, member)
	} else {
		v = of.with(position, member)
	}
	if slices.Contains(of.assigned, member) {
		v = v.with(lossy, "overwritten")
	}
	v.foreign, v.tester = of.foreign, of.tester
	return v
}

// withField returns a struct with one field changed.
func (w *walker) withField(of *value, member string, change func(*value) *value) *value {
	if old := of.fields[member]; old != nil {
		changed := *of
		changed.fields = maps.Clone(of.fields)
		changed.fields[member] = change(old)
		return &changed
	}
	set := change(unknown)
	w.escape(set)
	v := derive(of, set)
	v.tester, v.foreign, v.fields, v.shared = of.tester, of.foreign, of.fields, true
	v.methods = of.methods
	v.assigned = of.assigned
	if !set.shared { // a shared one was only handed to a call
		w.made[member]++
		v.assigned = append(slices.Clip(of.assigned), member)
	}
	return v
}

func index(of, key *value) *value {
	if of.closure != nil || of.typ != nil { // an instance of something generic
		return of
	}
	if i, ok := key.integer(); ok && of.list && of.keys == nil && i >= 0 && i < len(of.elems) {
		return of.elems[i]
	}
	if i := slices.IndexFunc(of.keys, func(k *value) bool { return k.pure && k.data == key.data }); i >= 0 {
		return of.elems[i]
	}
	if key.pure {
		return of.with(lossy, "element").with(position, "["+key.data+"]")
	}
	return derive(of, key).with(lossy, "element")
}

func (w *walker) unary(e *ast.UnaryExpr) *value {
	v := w.eval(e.X)
	switch e.Op {
	case token.NOT:
		return truthOf(v).not().value()
	case token.SUB:
		return arithmetic(token.SUB, fromInt(0), v)
	case token.AND:
		if _, ok := e.X.(*ast.CompositeLit); ok {
			pointer := *v
			pointer.shared = true
			return &pointer
		}
		w.update(e.X, (*value).loosened)
		return v.loosened()
	}
	return derive(v)
}

func (w *walker) binary(e *ast.BinaryExpr) *value {
	a, b := w.eval(e.X), w.eval(e.Y)
	if t, ok := comparison(e.Op, a, b); ok {
		return t.value()
	}
	switch e.Op {
	case token.LAND:
		return truthOf(a).and(truthOf(b)).value()
	case token.LOR:
		return truthOf(a).or(truthOf(b)).value()
	}
	return arithmetic(e.Op, a, b)
}

// composite evaluates a literal whose type is typ, which a list supplies for its entries.
func (w *walker) composite(e *ast.CompositeLit, typ ast.Expr) *value {
	if star, ok := typ.(*ast.StarExpr); ok {
		typ = star.X
	}
	named := unknown
	if typ != nil {
		named = w.eval(typ)
	}
	switch shape := named.typ.(type) {
	case *ast.ArrayType:
		return w.list(e, nil, shape.Elt)
	case *ast.MapType:
		return w.list(e, shape.Key, shape.Value)
	case *ast.StructType:
		v := w.row(e, shape)
		v.methods = named.methods
		return v
	}
	v := w.record(e, typeName(typ))
	v.foreign = named.foreign
	return v
}

// entry evaluates an entry of a composite literal, which may leave out its type.
func (w *walker) entry(e ast.Expr, typ ast.Expr) *value {
	if pointer, ok := e.(*ast.UnaryExpr); ok && pointer.Op == token.AND {
		if lit, ok := pointer.X.(*ast.CompositeLit); ok {
			e = lit
		}
	}
	if lit, ok := e.(*ast.CompositeLit); ok && lit.Type == nil {
		return w.composite(lit, typ)
	}
	return w.eval(e)
}

func (w *walker) list(e *ast.CompositeLit, keyType, elemType ast.Expr) *value {
	var keys, elems []*value
	for _, entry := range e.Elts {
		if pair, ok := entry.(*ast.KeyValueExpr); ok {
			keys, entry = append(keys, w.entry(pair.Key, keyType)), pair.Value
		}
		elems = append(elems, w.entry(entry, elemType))
	}
	if len(keys) != len(elems) {
		keys = nil
	}
	return listOf(keys, elems)
}

// row evaluates a struct that the tests declare, such as a row of a table.
func (w *walker) row(e *ast.CompositeLit, shape *ast.StructType) *value {
	members := parts(shape.Fields)
	fields := map[string]*value{}
	for _, member := range members {
		fields[member.name] = zero
	}
	for i, entry := range e.Elts {
		if pair, ok := entry.(*ast.KeyValueExpr); ok {
			fields[typeName(pair.Key)] = w.eval(pair.Value)
		} else if i < len(members) {
			fields[members[i].name] = w.eval(entry)
		}
	}
	var given []*value
	for _, member := range members {
		if v := fields[member.name]; !v.zero {
			given = append(given, v)
		}
	}
	v := derive(given...)
	v.fields, v.filled, v.pure = fields, true, allPure(given)
	v.data = braced(dataOf(given))
	return v
}

// record evaluates a literal of a type from the code under test or from elsewhere.
func (w *walker) record(e *ast.CompositeLit, typ string) *value {
	var given []*value
	var texts []string
	keyed := false
	for i, entry := range e.Elts {
		key := strconv.Itoa(i)
		label := ""
		if pair, ok := entry.(*ast.KeyValueExpr); ok {
			keyed, entry, key = true, pair.Value, typeName(pair.Key)
			if key == "" {
				given = append(given, w.eval(pair.Key))
				label = given[len(given)-1].data + ":"
			} else if w.source.product.names[key] == w.other.names[key] {
				label = key + ":" // unless it was renamed
			}
		}
		w.made[key]++
		v := w.entry(entry, nil)
		w.escape(v)
		if !w.dropped[slot{typ, key}] && (!keyed || !v.zero) {
			given, texts = append(given, v), append(texts, label+v.data)
		}
	}
	if keyed {
		slices.Sort(texts)
	}
	v := derive(given...)
	v.filled, v.pure, v.data = true, allPure(given), braced(texts)
	if w.source.product.signature(typ) != w.other.signature(typ) {
		v.atoms = v.with(position, reshaped).atoms
	}
	return v
}
