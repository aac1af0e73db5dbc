package project

// kind is one way to build and test a project.
type kind struct {
	name string
	// Of the kinds of one language, the first that fits counts.
	language string
	// when must all hold of the repository's root.
	when []sign
	// setup makes a new space fit for verify.
	setup, verify string
	// tested must hold too for verify to mean anything.
	tested sign
	// whole is set if verify stands for those of the other kinds.
	whole bool
	// needs are files to bring into a space if git ignores them.
	needs []string
}

// kinds is all that init knows of projects.
func kinds() []kind {
	node := has("package.json")
	npmrc := []string{".npmrc"}
	yarnrc := []string{".npmrc", ".yarnrc", ".yarnrc.yml"}
	pytest := either(has("pytest.ini", "conftest.py", "test_*.py", "test*/test_*.py", "test*/*/test_*.py", "test*/*_test.py"),
		says("pytest", "pyproject.toml", "setup.cfg", "tox.ini"))
	gradle := has("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
	properties := []string{"local.properties", "gradle.properties"}
	return []kind{
		{name: "make", language: "make", when: all(hasTestTarget), verify: "make test", whole: true, needs: []string{"config.mk"}},

		{name: "Go", language: "go", when: all(has("go.work")), setup: "go mod download", verify: "go test work"},
		{name: "Go", language: "go", when: all(has("go.mod")), setup: "go mod download", verify: "go test ./..."},

		{name: "pnpm", language: "js", when: all(node, has("pnpm-lock.yaml")), needs: npmrc,
			setup: "pnpm install --frozen-lockfile", verify: "pnpm test", tested: hasTestScript},
		{name: "yarn", language: "js", when: all(node, says("__metadata:", "yarn.lock")), needs: yarnrc,
			setup: "yarn install --immutable", verify: "yarn test", tested: hasTestScript},
		{name: "yarn", language: "js", when: all(node, has("yarn.lock")), needs: yarnrc,
			setup: "yarn install --frozen-lockfile", verify: "yarn test", tested: hasTestScript},
		{name: "npm", language: "js", when: all(node, has("package-lock.json", "npm-shrinkwrap.json")), needs: npmrc,
			setup: "npm ci", verify: "npm test", tested: hasTestScript},
		{name: "pnpm", language: "js", when: all(node, either(managedBy("pnpm"), has("pnpm-workspace.yaml"))), needs: npmrc,
			setup: "pnpm install --no-lockfile", verify: "pnpm test", tested: hasTestScript},
		{name: "yarn", language: "js", when: all(node, managedBy("yarn")), needs: yarnrc,
			setup: "yarn install", verify: "yarn test", tested: hasTestScript},
		{name: "npm", language: "js", when: all(node), needs: npmrc,
			setup: "npm install --no-package-lock", verify: "npm test", tested: hasTestScript},

		{name: "Cargo", language: "rust", when: all(has("Cargo.toml")), needs: []string{".cargo/config.toml"},
			setup: "cargo fetch", verify: "cargo test --workspace"},

		{name: "uv", language: "python", when: all(says(`name = "pytest"`, "uv.lock")), setup: "uv sync", verify: "uv run pytest"},
		{name: "uv", language: "python", when: all(either(has("uv.lock"), says("[tool.uv", "pyproject.toml"))),
			setup: "uv sync", verify: "uv run --with pytest python -m pytest", tested: pytest},
		{name: "pytest", language: "python", when: all(pytest, executable(".venv/"+venvBin+"/"+pytestFile)), needs: []string{".venv"},
			verify: ".venv/" + venvBin + "/python -m pytest"},
		{name: "pytest", language: "python", when: all(pytest, executable("venv/"+venvBin+"/"+pytestFile)), needs: []string{"venv"},
			verify: "venv/" + venvBin + "/python -m pytest"},
		{name: "pytest", language: "python", when: all(pytest), verify: python + " -m pytest"},

		{name: "Maven", language: "jvm", when: all(has("pom.xml"), has("mvnw"), executable("mvnw")), verify: "./mvnw -B test"},
		{name: "Maven", language: "jvm", when: all(has("pom.xml")), verify: "mvn -B test"},
		// A daemon would be stopped with the check anyway, and another space's build with it.
		{name: "Gradle", language: "jvm", when: all(gradle, has("gradlew"), executable("gradlew")), needs: properties,
			verify: "./gradlew --no-daemon test"},
		{name: "Gradle", language: "jvm", when: all(gradle), needs: properties, verify: "gradle --no-daemon test"},

		// Not .env.production: an agent's tests have no business there.
		{language: "any", needs: []string{".env", ".env.local", ".env.test", ".env.test.local", ".env.development",
			".env.development.local", ".tool-versions", ".python-version", ".nvmrc"}},
	}
}
