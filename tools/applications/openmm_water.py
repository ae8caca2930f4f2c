"""OpenMM's forces and dynamics for a box of water with PME, in each precision against its reference platform."""

import numpy as np
import openmm
from openmm import app, unit

field = app.ForceField("tip3p.xml")
box = app.Modeller(app.Topology(), [])
box.addSolvent(field, boxSize=openmm.Vec3(2.1, 2.1, 2.1))
system = field.createSystem(box.topology, nonbondedMethod=app.PME, nonbondedCutoff=1.0, constraints=app.HBonds)
# Each platform would otherwise round the grid's size in its own way.
next(force for force in system.getForces() if isinstance(force, openmm.NonbondedForce)).setPMEParameters(
    2.6, 20, 20, 20
)


def simulate(platform: str, properties: dict[str, str]) -> tuple[np.ndarray, np.ndarray]:
    """The forces at the start, and the positions after some steps."""
    integrator = openmm.VerletIntegrator(0.001)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName(platform), properties)
    context.setPositions(box.positions)
    forces = context.getState(forces=True).getForces(asNumpy=True)
    integrator.step(10)
    positions = context.getState(positions=True).getPositions(asNumpy=True)
    return forces.value_in_unit(forces.unit), positions.value_in_unit(unit.nanometer)


right_forces, right_positions = simulate("Reference", {})
errors = {}
for precision, tolerance in (("single", 1e-4), ("mixed", 1e-4), ("double", 1e-6)):
    forces, positions = simulate("OpenCL", {"Precision": precision})
    errors[precision] = np.linalg.norm(forces - right_forces) / np.linalg.norm(right_forces)
    assert errors[precision] < tolerance, errors
    np.testing.assert_allclose(positions, right_positions, atol=1e-4)
summary = ", ".join(f"{error:.0e} in {precision}" for precision, error in errors.items())
print(f"the forces on {system.getNumParticles()} atoms are within {summary}")
