"""A real FMU of a heated block, for FMI 2 or 3, built with the C compiler."""

import subprocess
import zipfile

import fmpy
from fmpy import fmi2, fmi3

from tests.support.commands import installed

# One step is exact for dT/dt = (gain * power - T) / 10. Past 1,000 the model asks to end, and a gain below
# 0 hangs it.
MODEL = """
#include <math.h>
#include <stdlib.h>
enum { POWER, TEMP, GAIN, ON };
static void *create(void) { double *v = calloc(4, sizeof(double)); v[GAIN] = 50; v[ON] = 1; return v; }
static int advance(double *v, double h) {
    for (volatile double gain = v[GAIN]; gain < 0;);
    double rest = v[GAIN] * v[POWER] * v[ON];
    v[TEMP] = rest + (v[TEMP] - rest) * exp(-h / 10);
    return v[TEMP] > 1000;
}
#define EACH(statement) { for (size_t i = 0; i < n; i++) statement; return 0; }
#define REFERENCES double *v, const unsigned *r, size_t n
"""
FUNCTIONS = {
    2: """
void *fmi2Instantiate() { return create(); }
void fmi2FreeInstance(void *v) { free(v); }
int fmi2SetupExperiment() { return 0; }
int fmi2EnterInitializationMode() { return 0; }
int fmi2ExitInitializationMode() { return 0; }
int fmi2Terminate() { return 0; }
int fmi2GetReal(REFERENCES, double *x) EACH(x[i] = v[r[i]])
int fmi2SetReal(REFERENCES, const double *x) EACH(v[r[i]] = x[i])
int fmi2SetBoolean(REFERENCES, const int *x) EACH(v[r[i]] = x[i])
int fmi2GetBooleanStatus(double *v, int kind, int *x) { *x = kind == 3 && v[TEMP] > 1000; return 0; }
int fmi2DoStep(double *v, double t, double h) { return advance(v, h) ? 2 : 0; }
""",
    3: """
void *fmi3InstantiateCoSimulation() { return create(); }
void fmi3FreeInstance(void *v) { free(v); }
int fmi3EnterInitializationMode() { return 0; }
int fmi3ExitInitializationMode() { return 0; }
int fmi3Terminate() { return 0; }
int fmi3GetFloat64(REFERENCES, double *x) EACH(x[i] = v[r[i]])
int fmi3SetFloat64(REFERENCES, const double *x) EACH(v[r[i]] = x[i])
int fmi3SetBoolean(REFERENCES, const _Bool *x) EACH(v[r[i]] = x[i])
int fmi3DoStep(double *v, double t, double h, _Bool fixed, _Bool *event, _Bool *end) {
    *end = advance(v, h);
    return 0;
}
""",
}
# Each variable's type, what FMI 2 says of the variable, and what it says of the type.
VARIABLES = [
    ("Real", 'name="power" causality="input" description="share of full power"', 'start="0" min="0" max="1"'),
    ("Real", 'name="block.T" causality="output"', 'unit="K" min="0" max="2000"'),
    ("Real", 'name="gain" causality="parameter" variability="fixed"', 'start="50" unit="K"'),
    ("Boolean", 'name="on" causality="input" variability="discrete"', 'start="true"'),
]


def description(version):
    entries = (
        f'<ScalarVariable valueReference="{at}" {variable}><{kind} {typed}/></ScalarVariable>'
        if version == 2
        else f'<{kind.replace("Real", "Float64")} valueReference="{at}" {variable} {typed}/>'
        for at, (kind, variable, typed) in enumerate(VARIABLES)
    )
    token = "guid" if version == 2 else "instantiationToken"
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="{version}.0" modelName="Heated.Block" {token}="1">
<CoSimulation modelIdentifier="block"/><DefaultExperiment startTime="0" stopTime="20" stepSize="0.5"/>
<ModelVariables>{"".join(entries)}</ModelVariables><ModelStructure/></fmiModelDescription>"""


def built(folder, version):
    source, library, fmu = (
        folder / f"block{suffix}" for suffix in (".c", fmpy.sharedLibraryExtension, ".fmu")
    )
    # The standard wants every function to be there. Those that the model does not support give an error.
    slave = fmi2.FMU2Slave if version == 2 else fmi3.FMU3Slave
    others = [
        name
        for name in dir(slave)
        if name.startswith(f"fmi{version}") and f"{name}(" not in FUNCTIONS[version]
    ]
    source.write_text(
        MODEL + FUNCTIONS[version] + "".join(f"int {name}() {{ return 3; }}\n" for name in others)
    )
    subprocess.run([installed("cc"), "-shared", "-fPIC", source, "-o", library, "-lm"], check=True)
    with zipfile.ZipFile(fmu, "w") as archive:
        archive.writestr("modelDescription.xml", description(version))
        archive.write(
            library, f"binaries/{fmpy.platform if version == 2 else fmpy.platform_tuple}/{library.name}"
        )
    return fmu
