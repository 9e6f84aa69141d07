//! Lowers expressions. Each leaves exactly one value on the stack.

use std::ops::Range;

use minijinja::machinery::Instruction;
use minijinja::machinery::ast::{
    self, BinOpKind, CallArg, CompareOpKind, Expr, Spanned, UnaryOpKind,
};

use super::emitter::Emitter;
use super::literal;
use crate::template::runtime::{Conversion, Op};
use crate::template::values::{self, Arithmetic, Comparison};
use crate::template::{Value, library};

/// Locals that no template can spell: the input of a filter block, and `b` in `a < b < c`.
pub const FILTERED: &str = "@filtered";
const COMPARED: &str = "@compared";

/// The code of an expression. minijinja's spans start too late for chains such as `a.b.c`.
pub fn extent(expression: &Expr) -> Range<u32> {
    let mut first = expression;
    loop {
        first = match first {
            Expr::GetAttr(it) => &it.expr,
            Expr::GetItem(it) => &it.expr,
            Expr::Slice(it) => &it.expr,
            Expr::Call(it) => &it.expr,
            Expr::Test(it) => &it.expr,
            Expr::Compare(it) => &it.expr,
            Expr::BinOp(it) => &it.left,
            Expr::IfExpr(it) => &it.true_expr,
            Expr::Filter(it) => match &it.expr {
                Some(input) => input,
                None => break,
            },
            _ => break,
        };
    }
    first.span().start_offset..expression.span().end_offset
}

impl<'s> Emitter<'s, '_> {
    pub fn expression(&mut self, expression: &Expr<'s>) {
        match expression {
            Expr::Const(it) => self.constant(literal::constant(&it.value, self.code(it.span()))),
            Expr::Var(variable) => {
                self.reads.push(variable.id);
                self.blame(extent(expression));
                self.add(Instruction::Lookup(variable.id));
            }
            Expr::List(list) => {
                let op = Op::Compute(|it| Ok(values::list(it.to_vec())));
                self.operation(op, &list.items, expression);
            }
            Expr::Tuple(tuple) => {
                let op = Op::Compute(|it| Ok(values::tuple(it.to_vec())));
                self.operation(op, &tuple.items, expression);
            }
            Expr::Map(map) => {
                let entries =
                    map.keys.iter().zip(&map.values).flat_map(|(key, value)| [key, value]);
                self.operation(Op::Compute(values::dict_literal), entries, expression);
            }
            Expr::GetAttr(it) => {
                self.operation(Op::Attribute(it.name.into()), [&it.expr], &it.expr)
            }
            Expr::GetItem(it) => self.operation(Op::Item, [&it.expr, &it.subscript_expr], &it.expr),
            Expr::Slice(slice) => {
                self.begin(Op::Slice);
                self.expression(&slice.expr);
                for bound in [&slice.start, &slice.stop, &slice.step] {
                    self.expression_or(bound.as_ref(), ().into());
                }
                self.blame(extent(&slice.expr));
                self.apply(4);
            }
            Expr::UnaryOp(unary) => match unary.op {
                UnaryOpKind::Not => {
                    self.expression(&unary.expr);
                    self.add(Instruction::Not);
                }
                UnaryOpKind::Neg => {
                    let op = Op::Compute(|it| values::negate(&it[0]));
                    self.operation(op, [&unary.expr], expression);
                }
            },
            Expr::BinOp(binary) => self.binary(binary, expression),
            Expr::Compare(chain) => self.comparisons(chain, expression),
            Expr::IfExpr(choice) => {
                self.expression(&choice.test_expr);
                let otherwise = self.jump(Instruction::JumpIfFalse);
                self.expression(&choice.true_expr);
                let end = self.jump(Instruction::Jump);
                self.land(otherwise);
                self.expression_or(choice.false_expr.as_ref(), Value::UNDEFINED);
                self.land(end);
            }
            Expr::Filter(filter) => {
                self.begin(match Conversion::from_filter(filter.name) {
                    Some(conversion) => Op::Convert(conversion),
                    None => Op::Filter(filter.name.into(), library::filter(filter.name)),
                });
                match &filter.expr {
                    Some(input) => self.expression(input),
                    None => _ = self.add(Instruction::Lookup(FILTERED)),
                }
                let span = filter.span();
                self.arguments(&filter.args, None, span.start_offset..span.end_offset);
            }
            Expr::Test(test) => {
                self.begin(Op::Filter(test.name.into(), library::test(test.name)));
                self.expression(&test.expr);
                self.arguments(&test.args, None, test.span().start_offset..test.span().end_offset);
            }
            Expr::Call(call) => self.call(call, None),
        }
    }

    /// A call, with the unit that is the body of its call block if it has one.
    pub fn call(&mut self, call: &Spanned<ast::Call<'s>>, body: Option<usize>) {
        let (op, subject) = match (&call.expr, &call.args[..], body) {
            (Expr::Var(callee), [CallArg::Pos(items)], None) if callee.id == "loop" => {
                // Only the machine itself can re-enter a recursive loop.
                self.perform(Op::BeginCapture);
                self.expression(items);
                self.blame(extent(&call.expr));
                self.add(Instruction::CallFunction("loop", Some(1)));
                self.add(Instruction::DiscardTop);
                return self.produce(Op::EndCapture);
            }
            (Expr::GetAttr(method), ..) => (Op::Method(method.name.into()), &method.expr),
            (callee, ..) => (Op::Call, callee),
        };
        self.begin(op);
        self.expression(subject);
        self.arguments(&call.args, body, extent(subject));
    }

    fn expression_or(&mut self, expression: Option<&Expr<'s>>, default: Value) {
        match expression {
            Some(expression) => self.expression(expression),
            None => self.constant(default),
        }
    }

    fn operation<'e>(
        &mut self,
        op: Op,
        operands: impl IntoIterator<Item = &'e Expr<'s>>,
        culprit: &Expr,
    ) where
        's: 'e,
    {
        self.begin(op);
        let count = operands.into_iter().map(|operand| self.expression(operand)).count();
        self.blame(extent(culprit));
        self.apply(count);
    }

    fn binary(&mut self, binary: &ast::BinOp<'s>, whole: &Expr) {
        let op = match binary.op {
            BinOpKind::ScAnd => return self.short_circuit(binary, Instruction::JumpIfFalseOrPop),
            BinOpKind::ScOr => return self.short_circuit(binary, Instruction::JumpIfTrueOrPop),
            BinOpKind::Concat => Op::Compute(|it| values::join("", it)),
            BinOpKind::Add => Op::Arithmetic(Arithmetic::Add),
            BinOpKind::Sub => Op::Arithmetic(Arithmetic::Subtract),
            BinOpKind::Mul => Op::Arithmetic(Arithmetic::Multiply),
            BinOpKind::Div => Op::Arithmetic(Arithmetic::Divide),
            BinOpKind::FloorDiv => Op::Arithmetic(Arithmetic::FloorDivide),
            BinOpKind::Rem => Op::Arithmetic(Arithmetic::Remainder),
            BinOpKind::Pow => Op::Arithmetic(Arithmetic::Power),
            BinOpKind::Eq => Op::Compare(Comparison::Equal),
            BinOpKind::Ne => Op::Compare(Comparison::NotEqual),
            BinOpKind::Lt => Op::Compare(Comparison::Less),
            BinOpKind::Lte => Op::Compare(Comparison::AtMost),
            BinOpKind::Gt => Op::Compare(Comparison::Greater),
            BinOpKind::Gte => Op::Compare(Comparison::AtLeast),
            BinOpKind::In => Op::Compare(Comparison::In),
        };
        self.operation(op, [&binary.left, &binary.right], whole);
    }

    fn short_circuit(&mut self, binary: &ast::BinOp<'s>, jump: fn(u32) -> Instruction<'s>) {
        self.expression(&binary.left);
        let decided = self.jump(jump);
        self.expression(&binary.right);
        self.land(decided);
    }

    fn comparisons(&mut self, chain: &ast::Compare<'s>, whole: &Expr) {
        self.expression(&chain.expr);
        let mut decided = Vec::new();
        for (index, link) in chain.ops.iter().enumerate() {
            if index > 0 {
                decided.push(self.jump(Instruction::JumpIfFalseOrPop));
                self.add(Instruction::Lookup(COMPARED));
            }
            self.begin(Op::Compare(match link.op {
                CompareOpKind::Eq => Comparison::Equal,
                CompareOpKind::Ne => Comparison::NotEqual,
                CompareOpKind::Lt => Comparison::Less,
                CompareOpKind::Lte => Comparison::AtMost,
                CompareOpKind::Gt => Comparison::Greater,
                CompareOpKind::Gte => Comparison::AtLeast,
                CompareOpKind::In => Comparison::In,
                CompareOpKind::NotIn => Comparison::NotIn,
            }));
            self.add(Instruction::Swap);
            self.expression(&link.expr);
            self.add(Instruction::DupTop);
            self.add(Instruction::StoreLocal(COMPARED));
            self.blame(extent(whole));
            self.apply(2);
        }
        decided.into_iter().for_each(|jump| self.land(jump));
    }

    /// Applies the operation under the subject on top of the stack, to it and to `args`.
    fn arguments(&mut self, args: &[CallArg<'s>], body: Option<usize>, culprit: Range<u32>) {
        // With a `*splat` the count is known only at run time, so everything travels in lists.
        let splat = args.iter().any(|arg| matches!(arg, CallArg::PosSplat(_)));
        let pack = |emitter: &mut Self, values: usize| {
            if splat {
                emitter.add(Instruction::BuildList(Some(values)));
            }
        };
        pack(self, 2);
        let mut operands = 1;
        for arg in args {
            match arg {
                CallArg::Pos(value) => {
                    self.expression(value);
                    pack(self, 1);
                }
                CallArg::PosSplat(values) => self.operation(Op::COLLECT, [values], values),
                CallArg::Kwarg(..) | CallArg::KwargSplat(_) => continue,
            }
            operands += 1;
        }
        if self.named_arguments(args, body) {
            pack(self, 1);
            operands += 1;
        }
        self.blame(culprit);
        if splat {
            self.add(Instruction::UnpackLists(operands));
            self.add(Instruction::CallObject(None));
        } else {
            self.apply(operands);
        }
    }

    /// Pushes the named arguments as one value, and says whether there were any.
    fn named_arguments(&mut self, args: &[CallArg<'s>], body: Option<usize>) -> bool {
        let (mut pairs, mut maps) = (0, 0);
        for arg in args {
            match arg {
                CallArg::Kwarg(name, value) => {
                    self.constant(*name);
                    self.expression(value);
                    pairs += 1;
                }
                CallArg::KwargSplat(map) => {
                    self.add(Instruction::BuildKwargs(std::mem::take(&mut pairs)));
                    self.expression(map);
                    maps += 2;
                }
                CallArg::Pos(_) | CallArg::PosSplat(_) => {}
            }
        }
        if let Some(unit) = body {
            self.constant("caller");
            self.produce(Op::Caller(unit));
            pairs += 1;
        }
        if pairs + maps > 0 {
            self.add(Instruction::BuildKwargs(pairs));
        }
        if maps > 0 {
            self.add(Instruction::MergeKwargs(maps + 1));
        }
        pairs + maps > 0
    }
}
