package classad

var functions = map[string]bool{"time": true, "ifthenelse": true, "isundefined": true}

func (ev *evaluator) call(e *callExpr, s *scope) Value {
	switch {
	case e.lower == "time" && len(e.args) == 0:
		return Int(ev.now())
	case e.lower == "ifthenelse" && len(e.args) == 3:
		return ev.choose(e.args[0], e.args[1], e.args[2], s)
	case e.lower == "isundefined" && len(e.args) == 1:
		return Bool(ev.eval(e.args[0], s).IsUndefined())
	}
	return Error()
}
