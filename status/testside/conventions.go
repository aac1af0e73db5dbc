package testside

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// convention is how one language marks what decides the demands of its tests.
// Each list is separated by spaces.
type convention struct {
	language string
	// folders count with all that is in them, at any depth.
	folders string
	// tests and settings match the end of a path. Settings configure a runner, or hook into it.
	tests, settings string
	// except names what those match by accident.
	except string
	// runners are the commands that find tests by themselves.
	runners string
	// linters gives the settings of each tool that judges the code by itself.
	linters map[string]string
	// mixed holds the files of which only some lines are for the runner.
	mixed map[string]region
	// inline matches tests that live inside a source file with that ending.
	inline map[string]func() *regexp.Regexp
}

// region is the lines from a match of start up to the next match of end.
// With no end it is the one line, and with holds it must contain a match of that.
type region []struct{ start, end, holds string }

const iniSection = `^\s*\[`

var conventions = []convention{
	{
		language: "any",
		folders: "test tests Tests testdata test_data test-data testsuite fixtures " +
			"golden goldens e2e testutil testutils testhelper testhelpers",
		tests: "*.golden *.golden.* *.expected *.expected.* *.snap *.approved.* *.feature expected.* expected_*.txt expected-*.txt " +
			"expected/* snapshots/*.txt snapshots/*.json test{,_,-}{helper,helpers,util,utils,Helpers,Utils}.*",
	},
	{language: "Go", tests: "*_test.go", settings: "go.work .golangci.*", runners: "go gotestsum ginkgo"},
	{
		language: "Python",
		tests:    "test*.py *_test.py *_tests.py *.ambr",
		settings: "conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini noxfile.py " +
			".coveragerc sitecustomize.py usercustomize.py",
		except:  "testing.py testimon*.py",
		runners: "pytest py.test unittest nose2 tox nox",
		linters: map[string]string{
			"mypy": "{,.}mypy.ini", "ruff": "{,.}ruff.toml", "flake8": ".flake8", "pylint": "{,.}pylintrc", "pyright": "pyrightconfig.json",
			"doctest": "doctest.py",
		},
		mixed: map[string]region{
			"pyproject.toml": {{start: `^\s*\[+\s*tool\.(pytest|tox|coverage)\b`, end: iniSection}, {start: `^\s*(tool\.)?pytest\.`}},
			"setup.cfg":      {{start: `^\s*\[(tool:pytest|tox:|testenv|coverage:)`, end: iniSection}},
		},
	},
	{
		language: "JavaScript and TypeScript",
		folders:  "__tests__ __snapshots__ __mocks__ __fixtures__ cypress",
		tests: "*.{test,spec,cy,test-d}.{js,jsx,mjs,cjs,ts,tsx,mts,cts} " +
			"{test,tests,test-*,*-test,*_test}.{js,mjs,cjs,ts,mts,cts} *.js.snapshot",
		settings: "{jest,vitest,ava,playwright,cypress}.{config,setup,workspace}.* karma.conf.* setupTests.* .mocharc* .taprc " +
			".nycrc* .c8rc* .npmrc node.config.json node_modules/.bin/{node,sh}",
		runners: "jest vitest mocha ava tap jasmine playwright",
		linters: map[string]string{"eslint": "{.eslintrc*,.eslintignore,eslint.config.*}", "prettier": ".prettierignore"},
	},
	{
		language: "Rust",
		settings: ".cargo/config .cargo/config.toml .config/nextest.toml",
		// A module cannot be taken out while the code still declares it.
		except:  "src/**/*.rs",
		runners: "cargo",
		mixed: map[string]region{
			"Cargo.toml": {
				{start: `^\s*\[(\[test\]|profile\.test)`, end: iniSection},
				{start: `^\s*(autotests|test|doctest|harness|default-members)\s*=`},
			},
		},
		inline: map[string]func() *regexp.Regexp{".rs": lazy(`#\[(cfg\(test\)|(\w+::)?test\b)`)},
	},
	{
		language: "Java",
		tests:    "*{Test,Tests,IT}.{java,kt}",
		settings: "junit-platform.properties testng.xml .mvn/maven.config .mvn/jvm.config",
		except:   "src/main/**/*.{java,kt}",
		runners:  "mvn mvnw gradle gradlew",
		mixed: map[string]region{
			"pom.xml": {
				{start: `<plugin>`, end: `</plugin>`, holds: `surefire|failsafe`},
				{start: `<(skipTests|test|testSourceDirectory|maven\.test\.[\w.]+|surefire\.[\w.]+)>`},
			},
			"build.gradle":     gradleTests,
			"build.gradle.kts": gradleTests,
		},
	},
	{
		language: "Ruby",
		folders:  "spec",
		tests:    "*_{spec,test}.rb test_*.rb",
		settings: ".rspec .rspec-local .simplecov",
		except:   "spec/**/*.md",
		runners:  "rspec cucumber",
	},
	{
		language: "shell",
		tests:    "*.bats {test,tests,test[-_]*,*[-_.]test,*[-_]tests}.{sh,bash}",
		settings: ".shellspec",
		runners:  "bats shellspec shunit2 prove",
		linters:  map[string]string{"shellcheck": ".shellcheckrc"},
	},
}

var gradleTests = region{
	{start: `^(test|tasks\.(test|named\W+test|withType\W+Test)\b.*)\s*\{\s*$`, end: `^\}`},
	{start: `^(test|tasks\.(test|named\W+test|withType\W+Test))\b`},
}

// packageKeys are the keys of package.json that configure a runner.
var packageKeys = strings.Fields("jest mocha ava tap vitest nyc c8")

// conventional reports whether a path holds tests, or a runner's settings.
func conventional(file string) (test, setting bool) {
	folders := strings.Split(path.Dir(file), "/")
	// What looks like source is still a fixture if it lies in a folder of tests.
	above, _, _ := strings.Cut("/"+file, "/src/")
	fixture := slices.ContainsFunc(strings.Split(above, "/"), func(folder string) bool { return listed(conventions[0].folders, folder) })
	for _, c := range conventions {
		if !fixture && endsAs(c.except, file) {
			return false, false
		}
		test = test || endsAs(c.tests, file) || slices.ContainsFunc(folders, func(folder string) bool { return listed(c.folders, folder) })
		setting = setting || endsAs(c.settings, file)
	}
	return test && !setting, setting
}

func isRunner(command string) bool {
	return slices.ContainsFunc(conventions, func(c convention) bool { return listed(c.runners, command) })
}

func linterFiles(command string) string {
	for _, c := range conventions {
		if files := c.linters[command]; files != "" {
			return files
		}
	}
	return ""
}

func listed(list, word string) bool {
	return strings.Contains(list, word) && slices.Contains(strings.Fields(list), word)
}
