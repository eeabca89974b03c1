package classad

// Replace returns an expression with a constant in place of each largest part for which value has
// one. It leaves alone the parts whose names are not looked up where they stand.
func Replace(e Expr, value func(part Expr) (Value, bool)) Expr {
	if _, constant := Constant(e); constant || e == nil {
		return e
	}
	if v, ok := value(e); ok && v.kind != adKind && v.kind != listKind {
		return Literal(v)
	}
	each := func(all []Expr) []Expr {
		out := make([]Expr, len(all))
		for i, part := range all {
			out[i] = Replace(part, value)
		}
		return out
	}
	switch e := e.(type) {
	case *parenExpr:
		return &parenExpr{Replace(e.inner, value)}
	case *unaryExpr:
		return &unaryExpr{e.op, Replace(e.operand, value)}
	case *chainExpr:
		return &chainExpr{each(e.operands), e.ops}
	case *choiceExpr:
		return &choiceExpr{Replace(e.test, value), Replace(e.yes, value), Replace(e.no, value)}
	case *listExpr:
		return &listExpr{each(e.items)}
	case *callExpr:
		switch e.lower {
		case "countmatches", "evalineachcontext", "unparse", "unresolved":
		default:
			return &callExpr{e.name, e.lower, each(e.args)}
		}
	}
	return e
}
