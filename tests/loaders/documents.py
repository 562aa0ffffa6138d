"""Small model files of every text format."""

# ruff: noqa: E501

OPTBINNING = """Variable,Bin,Count,Points
ratio,"(-inf, 0.13)",5,30
ratio,"[0.13, 0.50)",5,20.5
ratio,"[0.50, inf)",5,10
ratio,Special,2,99
ratio,Missing,0,1
home,['own' 'for free'],9,7
home,"[""the bank's""]",8,3
home,Special,0,0
home,Missing,0,2
"""

SCORECARDPY = """variable,bin,points
basepoints,,400
count,"[-inf,2.5)%,%missing",20
count,"[2.5,inf)",-10
count,-9,50
home,"own%,%for free",7
home,rent,3
"""

TOAD = """,name,value,score
0,term,[-inf ~ 60),6.5
1,term,[60 ~ inf),22
2,term,nan,1
3,home,"own,for free",7
4,home,else,3
"""

LIGHTGBM = """tree
version=v4
num_class=1
num_tree_per_iteration=1
label_index=0
max_feature_idx=1
objective=binary sigmoid:1
feature_names=x home
feature_infos=[-1:9] -1:0:1

Tree=0
num_leaves=3
num_cat=1
split_feature=0 1
split_gain=1 1
threshold=1.0000000180025095e-35 0
decision_type=2 9
left_child=-1 -2
right_child=1 -3
leaf_value=-1 1 2
leaf_weight=1 1 1
leaf_count=4 3 3
internal_value=0 0
internal_weight=3 2
internal_count=10 6
cat_boundaries=0 1
cat_threshold=2
is_linear=0
shrinkage=1


end of trees

pandas_categorical:[["own", "rent"]]
"""

XGBOOST = """{"learner": {"attributes": {}, "feature_names": ["x"], "feature_types": ["float"],
"gradient_booster": {"name": "gbtree", "model": {
  "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": "1"}, "iteration_indptr": [0, 1], "tree_info": [0],
  "trees": [{"id": 0, "base_weights": [0.0, -1.0, 1.0], "loss_changes": [1.0, 0.0, 0.0], "parents": [2147483647, 0, 0],
    "categories": [], "categories_nodes": [], "categories_segments": [], "categories_sizes": [],
    "default_left": [1, 0, 0], "left_children": [1, -1, -1], "right_children": [2, -1, -1],
    "split_conditions": [5.0, -1.0, 1.0], "split_indices": [0, 0, 0], "split_type": [0, 0, 0],
    "sum_hessian": [4.0, 3.0, 1.0],
    "tree_param": {"num_deleted": "0", "num_feature": "1", "num_nodes": "3", "size_leaf_vector": "1"}}]}},
"learner_model_param": {"base_score": "5E-1", "boost_from_average": "0", "num_class": "0", "num_feature": "1", "num_target": "1"},
"objective": {"name": "binary:logistic", "reg_loss_param": {"scale_pos_weight": "1"}}}, "version": [2, 1, 0]}
"""


def pmml(tag, attributes, body, x="", home=""):
    """A model over a number `x` and a text `home`, whose MiningField attributes can be given."""
    return f"""<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4">
<DataDictionary>
<DataField name="x" optype="continuous" dataType="double">
<Interval closure="closedOpen" leftMargin="0" rightMargin="100"/><Value value="-9" property="missing"/>
</DataField>
<DataField name="home" optype="categorical" dataType="string">
<Value value="own"/><Value value="rent"/><Value value="for free"/>
</DataField>
<DataField name="y" optype="categorical" dataType="string"><Value value="bad"/><Value value="good"/></DataField>
</DataDictionary>
<{tag} {attributes}>
<MiningSchema>
<MiningField name="x" {x}/><MiningField name="home" {home}/><MiningField name="y" usageType="target"/>
</MiningSchema>
{body}
</{tag}></PMML>"""


SCORECARD = pmml(
    "Scorecard",
    'functionName="regression" initialScore="100" reasonCodeAlgorithm="pointsBelow"',
    """<Characteristics>
<Characteristic baselineScore="20">
<Attribute partialScore="1" reasonCode="blank"><SimplePredicate field="x" operator="isMissing"/></Attribute>
<Attribute partialScore="5" reasonCode="low"><SimplePredicate field="x" operator="lessThan" value="10"/></Attribute>
<Attribute reasonCode="middle"><CompoundPredicate booleanOperator="and">
<SimplePredicate field="x" operator="greaterThan" value="5"/>
<SimplePredicate field="x" operator="lessOrEqual" value="50"/></CompoundPredicate>
<ComplexPartialScore><Apply function="-"><Constant>30</Constant>
<Apply function="*"><Constant>0.5</Constant><FieldRef field="x"/></Apply></Apply></ComplexPartialScore>
</Attribute>
</Characteristic>
<Characteristic baselineScore="9" reasonCode="home">
<Attribute partialScore="9"><SimpleSetPredicate field="home" booleanOperator="isIn">
<Array type="string">own "for free"</Array></SimpleSetPredicate></Attribute>
<Attribute partialScore="2"><True/></Attribute>
</Characteristic>
</Characteristics>""",
)

REGRESSION_BODY = """<LocalTransformations>
<DerivedField name="band" dataType="string" optype="categorical"><Discretize field="x" defaultValue="high">
<DiscretizeBin binValue="low"><Interval closure="openOpen" rightMargin="10"/></DiscretizeBin></Discretize></DerivedField>
<DerivedField name="worth" dataType="double" optype="continuous"><MapValues outputColumn="to" defaultValue="0">
<FieldColumnPair field="home" column="from"/>
<InlineTable><row><from>own</from><to>4</to></row></InlineTable></MapValues></DerivedField>
<DerivedField name="rents" dataType="double" optype="continuous"><NormDiscrete field="home" value="rent"/></DerivedField>
</LocalTransformations>
<RegressionTable targetCategory="bad" intercept="1">
<NumericPredictor name="x" coefficient="0.5"/><NumericPredictor name="x" exponent="2" coefficient="-0.25"/>
<NumericPredictor name="worth" coefficient="-1"/><NumericPredictor name="rents" coefficient="3"/>
<CategoricalPredictor name="band" value="low" coefficient="8"/>
</RegressionTable>
<RegressionTable targetCategory="good" intercept="0"/>"""
REGRESSION = pmml(
    "RegressionModel", 'functionName="classification" normalizationMethod="logit"', REGRESSION_BODY
)

TREE_BODY = """<Node score="1" defaultChild="b"><True/>
<Node id="a" score="2"><SimplePredicate field="x" operator="lessThan" value="10"/></Node>
<Node id="b" score="3" defaultChild="own"><SimplePredicate field="x" operator="lessOrEqual" value="50"/>
<Node id="own" score="4"><SimplePredicate field="home" operator="equal" value="own"/></Node>
<Node id="rent" score="5"><SimplePredicate field="home" operator="equal" value="rent"/></Node>
</Node>
<Node id="c" score="6"><True/></Node>
</Node>"""
TREE_SETTINGS = 'functionName="regression" noTrueChildStrategy="returnLastPrediction"'
TREE = pmml("TreeModel", TREE_SETTINGS, TREE_BODY)


def segmentation(method, *members, weights=None):
    weights = weights or [1] * len(members)
    segments = (f'<Segment weight="{w}"><True/>{m}</Segment>' for w, m in zip(weights, members, strict=True))
    return f'<Segmentation multipleModelMethod="{method}">{"".join(segments)}</Segmentation>'


def stump(kind, test, yes, no):
    """A segment's tree with one test, on `x` or on `home`."""
    return f"""<TreeModel functionName="{kind}">
<MiningSchema><MiningField name="x"/><MiningField name="home"/></MiningSchema>
<Node><True/><Node score="{yes}"><SimplePredicate {test}/></Node><Node score="{no}"><True/></Node></Node>
</TreeModel>"""


LOW_X, OWNS = 'field="x" operator="lessThan" value="10"', 'field="home" operator="equal" value="own"'
STUMPS = stump("regression", LOW_X, -2, 4), stump("regression", OWNS, 1, 0)
CHAIN = pmml(
    "MiningModel",
    'functionName="classification"',
    segmentation(
        "modelChain",
        f"""<MiningModel functionName="regression">
<MiningSchema><MiningField name="x"/><MiningField name="home"/></MiningSchema>
<Output><OutputField name="total" dataType="double" isFinalResult="false"/>
<OutputField name="margin" dataType="double" feature="transformedValue" isFinalResult="false">
<Apply function="*"><FieldRef field="total"/><Constant>2</Constant></Apply></OutputField></Output>
<Targets><Target rescaleFactor="0.5" rescaleConstant="1"/></Targets>
{segmentation("sum", *STUMPS)}</MiningModel>""",
        """<RegressionModel functionName="classification" normalizationMethod="logit">
<MiningSchema><MiningField name="y" usageType="target"/><MiningField name="margin"/></MiningSchema>
<RegressionTable targetCategory="bad" intercept="1"><NumericPredictor name="margin" coefficient="-1"/></RegressionTable>
<RegressionTable targetCategory="good" intercept="0"/></RegressionModel>""",
    ),
)

ALL = {
    "optbinning": OPTBINNING,
    "scorecardpy": SCORECARDPY,
    "toad": TOAD,
    "lightgbm": LIGHTGBM,
    "xgboost": XGBOOST,
    "scorecard": SCORECARD,
    "regression": REGRESSION,
    "tree": TREE,
    "chain": CHAIN,
}
